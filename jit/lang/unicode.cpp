#include "jit/lang/unicode.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace og::lang {

std::optional<CodePoint> decode(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto bytes = static_cast<std::size_t>(std::countl_one(lead));
  if (bytes == 0) return CodePoint{lead, 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return std::nullopt;
  char32_t value = lead & (0x7FU >> bytes);
  for (const char byte : text.substr(1, bytes - 1)) {
    const auto next = static_cast<unsigned char>(byte);
    if (std::countl_one(next) != 1) return std::nullopt;
    value = (value << 6U) | (next & 0x3FU);
  }
  constexpr char32_t kLowest[] = {0x80, 0x800, 0x10000};  // Below these, fewer bytes would do.
  const bool surrogate = value >= 0xD800 && value <= 0xDFFF;
  if (value < kLowest[bytes - 2] || surrogate || value > 0x10FFFF) return std::nullopt;
  return CodePoint{value, bytes};
}

bool is_letter(char32_t character) {
  constexpr std::pair<char32_t, char32_t> kLetters[] = {
      {'A', 'Z'},       {'_', '_'},         {'a', 'z'},        {0xAA, 0xAA},     {0xB5, 0xB5},
      {0xBA, 0xBA},     {0xC0, 0xD6},       {0xD8, 0xF6},      {0xF8, 0x37D},    {0x37F, 0x167F},
      {0x1681, 0x1FFF}, {0x2090, 0x209C},   {0x2100, 0x214F},  {0x2C00, 0x2DFF}, {0x3005, 0x3007},
      {0x3040, 0xD7FF}, {0xF900, 0xFDFF},   {0xFE70, 0xFEFC},  {0xFF21, 0xFF3A}, {0xFF41, 0xFF5A},
      {0xFF66, 0xFFDC}, {0x10000, 0x1EFFF}, {0x20000, 0x3FFFF}};
  return std::ranges::any_of(kLetters, [&](const auto& range) {
    return range.first <= character && character <= range.second;
  });
}

bool is_blank(char32_t character) {
  constexpr std::u32string_view kBlanks = U" \t\f\u00A0\u202F\u205F\u3000\uFEFF";
  return kBlanks.find(character) != std::u32string_view::npos ||
         (character >= 0x2000 && character <= 0x200A);
}

}  // namespace og::lang
