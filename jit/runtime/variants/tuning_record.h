// The outcome of tuning, kept in the disk cache for later processes.
//
// A record holds only the winner's ranks. It is found by the source of the variant that was tuned,
// and used only if those ranks still give the winner's source, so a change in the compiler discards
// it.
#pragma once

#include "jit/runtime/device/context.h"
#include "jit/runtime/variants/definition.h"
#include "jit/runtime/variants/loaded_variant.h"

namespace og {

/// Those of a variant whose picks are all ranks.
std::vector<int> ranks_of(const LoadedVariant& loaded);

/// `usual` with other ranks. It runs no external compiler.
Variant with_ranks(const Context& context, const Definition& definition, const LoadedVariant& usual,
                   const std::vector<int>& ranks);

/// Marks `usual` as tuned, here and on disk. With no `winner`, it has won itself.
void keep_tuning(const Context& context, const LoadedVariant& usual,
                 std::unique_ptr<LoadedVariant> winner);

/// Marks it as tuned if the disk has a record.
void restore_tuning(const Context& context, const Definition& definition,
                    const LoadedVariant& usual);

}  // namespace og
