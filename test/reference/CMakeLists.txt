hpk_add_unit_test(reference-tests SOURCES ReferenceTest.cpp LIBRARIES hpk_reference)
