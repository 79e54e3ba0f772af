#include "core/persistence/catalogue.h"

#include "core/base/text.h"
#include "core/formats/collection.h"
#include "core/store/atomic_file.h"
#include "core/store/user_directories.h"

namespace taskscape {
namespace {

namespace fs = std::filesystem;

/// The labels come first, so that a dataset whose images are there is whole.
std::vector<Download> idxFiles(const std::string& home, const std::array<const char*, 4>& checksums)
{
    return {{home + "t10k-labels-idx1-ubyte.gz", checksums[0]},
            {home + "t10k-images-idx3-ubyte.gz", checksums[1]},
            {home + "train-labels-idx1-ubyte.gz", checksums[2]},
            {home + "train-images-idx3-ubyte.gz", checksums[3]}};
}

std::string getFileName(const std::string& address)
{
    return address.substr(address.rfind('/') + 1);
}

} // namespace

const std::vector<CatalogueEntry>& catalogue()
{
    const std::string idxImages = "train-images-idx3-ubyte.gz";
    const std::string libsvm = "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass/";
    static const std::vector<CatalogueEntry> entries{
        {"mnist", "60,000 digits (LeCun, Cortes and Burges 1998), from the copy that PyTorch keeps",
         idxFiles("https://ossci-datasets.s3.amazonaws.com/mnist/",
                  {"ec29112dd5afa0611ce80d1b7f02629c", "9fb629c4189551a2d022fa330f9573f3",
                   "d53e105ee54ea40749a09fcbcd1e9432", "f68b3c2dcbeaaa9fbdd348bbdeb94873"}),
         idxImages},
        {"emnist",
         "60,000 digits of the mnist split, stored transposed (Cohen et al. 2017)",
         {{"https://biometrics.nist.gov/cs_links/EMNIST/gzip.zip", "58c8d27c78d21e728a6bc7b3cc06412e"}},
         "emnist-mnist-" + idxImages,
         {},
         {"emnist-mnist-test-labels-idx1-ubyte.gz", "emnist-mnist-test-images-idx3-ubyte.gz",
          "emnist-mnist-train-labels-idx1-ubyte.gz", "emnist-mnist-" + idxImages}},
        {"fashion-mnist", "60,000 garments (Xiao, Rasul and Vollgraf 2017; MIT)",
         idxFiles("http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
                  {"bb300cfdad3c16e7a12a480ee83cd310", "bef4ecab320f06d8554ea6380940ec79",
                   "25c81989df183df01b3e8a0aad5dffbe", "8d4fb7e6c68d591d4c3dfef9ec88bf0d"}),
         idxImages},
        {"kmnist", "60,000 Japanese characters (Clanuwat et al. 2018; CC BY-SA 4.0)",
         idxFiles("http://codh.rois.ac.jp/kmnist/dataset/kmnist/",
                  {"7320c461ea6c1c855c0b718fb2a4b134", "5c965bf0a639b31b8f53240b1b52f4d7",
                   "e144d726b3acfaa3e44228e80efcd344", "bdb82020997e1d708af4cf47b453dcf7"}),
         idxImages},
        {"usps",
         "7,291 digits, labelled 1 to 10 for 0 to 9 (Hull 1994), from LIBSVM's collection",
         {{libsvm + "usps.t.bz2", "8ea070ee2aca1ac39742fdd1ef5ed118"},
          {libsvm + "usps.bz2", "ec16c51db3855ca6c91edd34d0e9b197"}},
         "usps.bz2",
         {.shape = "16x16"}},
        {"cifar10",
         "50,000 photographs of 10 classes (Krizhevsky 2009)",
         {{"https://www.cs.toronto.edu/~kriz/cifar-10-python.tar.gz", "c58f30108f718f92721af3b95e74349a"}},
         "cifar-10-python.tar.gz"},
        {"cifar100",
         "50,000 photographs of 100 classes (Krizhevsky 2009)",
         {{"https://www.cs.toronto.edu/~kriz/cifar-100-python.tar.gz", "eb9058c3a382ffc7106e4002c42a8d85"}},
         "cifar-100-python.tar.gz"},
        {"tiny-imagenet",
         "100,000 photographs of 200 classes (Le and Yang 2015; non-commercial research only)",
         {{"http://cs231n.stanford.edu/tiny-imagenet-200.zip", "90528d7ca1a48142e341f4ef8d21d0de"}},
         "tiny-imagenet-200.zip"},
    };
    return entries;
}

const CatalogueEntry& catalogueEntry(std::string_view name)
{
    const auto found = std::ranges::find(catalogue(), lowerCase(name), &CatalogueEntry::name);
    if (found != catalogue().end())
        return *found;
    std::vector<std::string> names(catalogue().size());
    std::ranges::transform(catalogue(), names.begin(), &CatalogueEntry::name);
    throw InputError("The catalogue has no dataset \"{}\". It has {}.", name, listed(names));
}

fs::path dataDirectory()
{
    return userDirectory({{"TASKSCAPE_DATA_DIR", ""},
                          {"XDG_DATA_HOME", "taskscape/datasets"},
                          {"HOME", ".local/share/taskscape/datasets"},
                          {"LOCALAPPDATA", "taskscape/datasets"}})
        .value_or("datasets");
}

Source catalogueSource(std::string_view name)
{
    const CatalogueEntry& entry = catalogueEntry(name);
    return {dataDirectory() / entry.name / entry.main, entry.reading, {}, entry.name};
}

void fetch(const CatalogueEntry& entry, const Progress& progress)
{
    const fs::path directory = dataDirectory() / entry.name;
    if (!entry.members.empty() && exists(directory / entry.main))
        return;
    checkDirectoryIsWritable(directory);
    createDirectories(directory);
    const std::string mirror = environmentSetting("TASKSCAPE_MIRROR");
    for (Download file : entry.files) {
        const std::string name = getFileName(file.address);
        if (!mirror.empty())
            file.address =
                fmt::format("{}/{}/{}", mirror.substr(0, mirror.find_last_not_of('/') + 1), entry.name, name);
        // In each set of several, the last file is most of the bytes.
        const double share = entry.files.size() == 1 ? 1
                             : name == entry.main    ? 0.8
                                                     : 0.2 / static_cast<double>(entry.files.size() - 1);
        download(file, directory / name, progress.part(share));
    }
    if (entry.members.empty())
        return;
    const fs::path packed = directory / getFileName(entry.files.front().address);
    const Collection archive = listZip(Input::ofFile(packed), progress);
    for (const std::string& name : entry.members) {
        const auto member = std::ranges::find(archive.members, name, &Member::fileName);
        if (member == archive.members.end())
            throw InputError("{} does not hold {}. Delete it, and fetch it again.", packed.string(), name);
        saveAtomically(directory / name, member->open().whole(progress).bytes);
    }
}

void fetchMissing(Project project, const Progress& progress)
{
    std::set<std::string> names;
    forEachSource(project.tasks, [&](const Source& source) {
        if (!source.catalogue.empty() && !exists(source.path))
            names.insert(source.catalogue);
    });
    for (const std::string& name : names)
        fetch(catalogueEntry(name), progress.part(1 / static_cast<double>(names.size())));
}

} // namespace taskscape
