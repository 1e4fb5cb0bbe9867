// Decides who runs a recurrence: how many threads a team has, how many instances it runs side by
// side (tile_instances.h), and how many teams there are.
//
// A narrow state gets one warp, which takes as many instances as still leaves the device enough
// teams. A wide state gets a block to itself. On the CPU, the lanes of a vector take the place of
// the warp.
//
// A local that is too large to stay near its team goes to scratch. And without atomics, teams that
// add to the same tensor each get a copy of it:
//
//   for each k                       for each k, in turn on team p < 16
//     sweep t: s[t] += u[k, t]  =>     sweep t: s_parts[p, t] += u[k, t]
//                                    s[t] += sum(s_parts[p, t] for p < 16)
#pragma once

#include "jit/program/program.h"
#include "jit/team/policy.h"

namespace og {

Program form_teams(Program program, const TeamPolicy& policy);

/// Gives each team its own part of a scratch tensor in place of a local. `team` is its number.
BufferRef spill(Body& body, const BufferRef& local, const Value& team, const Value& teams,
                Scratch& scratch);

}  // namespace og
