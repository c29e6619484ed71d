#pragma once

namespace stele::cli {

// The allocator usually gives the kernel back the buffers of a scan or load between their uses.
// This has it keep them, which under such work takes about 30 MiB more.
void KeepFreedBuffers();

}  // namespace stele::cli
