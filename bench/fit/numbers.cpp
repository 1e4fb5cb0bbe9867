#include "bench/fit/numbers.h"

#include "jit/support/error.h"

namespace og::fit {

std::vector<Number> fitted_numbers(const Target& target) {
  std::vector<Number> numbers{
      {"instructions_per_access", &Machine::instructions_per_access},
      {"instructions_per_half", &Machine::instructions_per_half},
      {"instructions_per_digit", &Machine::instructions_per_digit},
      {"instructions_per_trip", &Machine::instructions_per_trip},
      {"prologue_instructions", &Machine::prologue_instructions},
      {"piecemeal_accesses", &Machine::piecemeal_accesses},
      {"cycles_per_line", &Machine::cycles_per_line},
      {"wavefronts_per_half_vector", &Machine::wavefronts_per_half_vector},
      {"wavefronts_per_line_in_turn", &Machine::wavefronts_per_line_in_turn},
      {"cycles_per_sector", &Machine::cycles_per_sector},
      {"cycles_per_stored_sector", &Machine::cycles_per_stored_sector},
      {"merged_lines", &Machine::merged_lines},
      {"cycles_per_unmerged_line", &Machine::cycles_per_unmerged_line},
      {"interleaving", &Machine::interleaving},
      {"cycles_per_atomic_sector", &Machine::cycles_per_atomic_sector},
      {"cycles_per_atomic_line", &Machine::cycles_per_atomic_line},
      {"cycles_per_run", &Machine::cycles_per_run},
      {"cycles_per_prefetch_miss", &Machine::cycles_per_prefetch_miss},
      {"cycles_per_conflict_miss", &Machine::cycles_per_conflict_miss},
      {"memory_bytes_per_cycle", &Machine::memory_bytes_per_cycle},
      {"finishing_bytes_per_cycle", &Machine::finishing_bytes_per_cycle},
      {"missed_addition", &Machine::missed_addition},
      {"start_latency", &Machine::start_latency},
      {"instruction_latency", &Machine::instruction_latency},
      {"hit_latency", &Machine::hit_latency},
      {"miss_latency", &Machine::miss_latency},
      {"shared_miss", &Machine::shared_miss},
      {"shuffle_latency", &Machine::shuffle_latency},
      {"barrier_latency", &Machine::barrier_latency},
      {"addition_latency", &Machine::addition_latency},
      {"base_registers", &Machine::base_registers},
      {"words_in_flight", &Machine::words_in_flight},
      {"share_loaded_early", &Machine::share_loaded_early},
      {"registers_per_root_of_code", &Machine::registers_per_root_of_code},
      {"spill_penalty", &Machine::spill_penalty},
      {"code_penalty", &Machine::code_penalty},
      {"squared_code_penalty", &Machine::squared_code_penalty},
      {"cycles_per_block", &Machine::cycles_per_block},
      {"lockstep", &Machine::lockstep},
      {"tail_effect", &Machine::tail_effect},
      {"divergence", &Machine::divergence},
      {"straggling", &Machine::straggling},
  };
  const Machine machine = machine_for(target);
  std::erase_if(numbers, [&](const Number& number) { return machine.*number.member == 0; });
  return numbers;
}

Machine machine_with(const Target& target, std::span<const double> values) {
  const std::vector<Number> numbers = fitted_numbers(target);
  ensure(values.size() == numbers.size(), "each fitted number has a value");
  Machine machine = machine_for(target);
  for (std::size_t i = 0; i < numbers.size(); ++i) machine.*numbers[i].member = values[i];
  return machine;
}

}  // namespace og::fit
