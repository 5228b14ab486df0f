hpk_add_unit_test(run_test
  SOURCES BindingTest.cpp FilesTest.cpp ManifestTest.cpp NumbersTest.cpp
  LIBRARIES hpk_run)
