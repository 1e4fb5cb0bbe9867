// Blocks, warps, barriers and shuffles.
#pragma once

#include <cstdint>

#include "tests/cpp/emulator/device/shim.h"

namespace og::emulator {

/// Runs the blocks one at a time. Each warp runs as far ahead of the others as barriers allow, and
/// the order of the threads turns round at every barrier and from block to block.
void launch(const og_entry& kernel, std::int64_t blocks, int threads,
            const unsigned long long* arguments);

}  // namespace og::emulator
