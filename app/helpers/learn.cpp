// Trains and runs networks for the app and the command line, which send it requests on standard input.

#include "app/helpers/binary_streams.h"
#include "core/training/networks/requests.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>
#endif

int main()
{
    if (isatty(STDIN_FILENO) != 0) {
        std::fputs("taskscape-learn is started by Taskscape itself. See taskscape-cli transfer --help.\n", stderr);
        return 2;
    }
    taskscape::makeStandardStreamsBinary();
#ifdef __GLIBC__
    // Every step frees and takes the same large tensors, which would otherwise be faulted in anew.
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
#endif
    // Whatever a library or a user's model prints must not land among the replies.
    std::FILE* replies = fdopen(dup(STDOUT_FILENO), "wb");
    dup2(STDERR_FILENO, STDOUT_FILENO);
    taskscape::serve([](void* buffer, std::size_t size) { return std::fread(buffer, 1, size, stdin) == size; },
                     [replies](const taskscape::Message& message) {
                         message.write(
                             [&](const void* bytes, std::size_t size) { std::fwrite(bytes, 1, size, replies); });
                         if (std::fflush(replies) != 0)
                             std::_Exit(1);
                     });
    return 0;
}
