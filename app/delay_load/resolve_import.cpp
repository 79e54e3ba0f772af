#include <dlfcn.h>

#include <atomic>
#include <cstddef>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

namespace taskscape {

// stubs.inc defines the records of these two types.

struct ImportedFunction {
    /// The target of the stub's jump: at first the binding routine, and then the function.
    std::atomic<void*> address;
    const char* module;
    const char* name;
};

struct ImportedVariable {
    void* localCopy;
    std::size_t byteCount;
    const char* name;
};

/// Terminated by a record whose name is null.
extern "C" const ImportedVariable taskscapeHdf5Variables[]; // NOLINT(modernize-avoid-c-arrays)

namespace {

/// Loads the module permanently. Throws std::runtime_error if it or its library cannot be loaded.
void* findAddress(const std::string& module, const std::string& name)
{
    // RTLD_LOCAL keeps these libraries from replacing the copies that h5py and SciPy bundle.
    void* handle = dlopen(("$ORIGIN/imports/" + module + ".so").c_str(), RTLD_LAZY | RTLD_LOCAL);
    const void* entry = handle ? dlsym(handle, ("taskscape_address_" + name).c_str()) : nullptr;
    if (!entry)
        throw std::runtime_error("Cannot load the " + module + " library: " + dlerror() + ". Reinstall Taskscape.");
    return *static_cast<void* const*>(entry);
}

/// HDF5's constants, such as H5T_NATIVE_DOUBLE, are macros that call H5open and then read a variable that it has set.
void copyHdf5Variables()
{
    reinterpret_cast<int (*)()>(findAddress("hdf5", "H5open"))();
    for (const ImportedVariable* variable = taskscapeHdf5Variables; variable->name; ++variable)
        std::memcpy(variable->localCopy, findAddress("hdf5", variable->name), variable->byteCount);
}

} // namespace

/// Binds a stub on its first call, from any thread. An exception propagates to the stub's caller.
extern "C" void* taskscapeResolveImport(ImportedFunction* function)
{
    void* address = findAddress(function->module, function->name);
    if (std::string_view(function->name) == "H5open") {
        [[maybe_unused]] static const bool isCopied = (copyHdf5Variables(), true);
    }
    function->address = address;
    return address;
}

} // namespace taskscape
