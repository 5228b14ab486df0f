add_library(hpk_gpu STATIC CudaDriver.cpp HipDriver.cpp Rtc.cpp SharedLibrary.cpp)
target_link_libraries(hpk_gpu PUBLIC hpk_support ${CMAKE_DL_LIBS})
