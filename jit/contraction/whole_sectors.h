// The four threads of a row hold 8 neighbouring columns. Of halves, those fill only half a sector,
// and storing two halves apart takes twice the traffic. So the threads of two rows trade values:
//
//   store 0: row 0, columns 0-7;  row 1, columns 0-7    =>    store 0: row 0, columns 0-15
//   store 1: row 0, columns 8-15; row 1, columns 8-15         store 1: row 1, columns 0-15
#pragma once

#include "jit/contraction/tile_values.h"

namespace og {

/// Of a store over the loops of the spans.
bool fills_half_sectors(const Store& store, const Span& columns);

/// Appends the code for such a store.
void store_whole_sectors(const Store& store, const Span& columns, const TileValues& values,
                         TileBlock& block, Code& code);

}  // namespace og
