"""Made-up programs give exactly the reference evaluator's results.

For more of them: pytest test/programs/test_random_programs.py --random-programs 100:400
"""

from random_programs import Generator

SEEDS_OPTION = "--random-programs"


def test_agrees_with_the_reference(on, seed):
    program, inputs = Generator(seed).program()
    print(program)
    expected = on("reference")(program, inputs, inputs)
    on("cpu" if seed % 2 else "cpu library").expect(program, inputs, expected)
    gpu = "sim:gfx90a" if seed % 4 < 2 else "sim:gfx1100"
    on(f"{gpu} library" if seed % 2 else gpu).expect(program, inputs, expected)
