# Writes the file INPUT to OUTPUT as a C++ string literal.
file(READ "${INPUT}" text)
file(WRITE "${OUTPUT}" "R\"hpk_text(${text})hpk_text\"\n")
