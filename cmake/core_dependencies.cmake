# What the core links. The build reads this, and so does find_package(Taskscape), since the core is a static library.
find_package(Boost 1.74 REQUIRED CONFIG)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(FastFloat REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C)
find_path(LBFGSPP_INCLUDE_DIR LBFGS.h REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(PkgConfig REQUIRED)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET GLOBAL libhwy libhwy-contrib)
pkg_check_modules(plumbing REQUIRED IMPORTED_TARGET GLOBAL libxxhash libzip lapacke libcrypto)
pkg_check_modules(formats REQUIRED IMPORTED_TARGET GLOBAL
    expat icu-uc lept libarchive libavif libcurl libexif libisal liblzf libtiff-4 libturbojpeg matio simdjson spng zlib)
