#include "console/even_cuts.h"

#include <algorithm>
#include <array>
#include <cstdint>

namespace stele::console {
namespace {

// Later places are ignored.
constexpr uint64_t kMaxNumbers = uint64_t{1} << 40;
// A cut is as short as it can be while it lies within this part of a step of its place.
constexpr uint64_t kPrecision = 8;

struct Place {
  std::vector<unsigned char> digits;  // Rising.
  uint64_t weight = 0;
};

std::vector<Place> PlacesOf(std::span<const std::string_view> rows) {
  std::vector<Place> places;
  uint64_t numbers = 1;
  while (numbers < kMaxNumbers) {
    std::array<bool, 256> is_used{};
    for (const std::string_view row : rows) {
      if (row.size() > places.size())
        is_used[static_cast<unsigned char>(row[places.size()])] = true;
    }
    Place place;
    for (size_t byte = 0; byte < is_used.size(); ++byte) {
      if (is_used[byte]) place.digits.push_back(static_cast<unsigned char>(byte));
    }
    if (place.digits.empty()) break;
    numbers *= place.digits.size();
    places.push_back(std::move(place));
  }
  for (Place& place : places) place.weight = numbers /= place.digits.size();
  return places;
}

uint64_t NumberOf(const std::vector<Place>& places, std::string_view row) {
  uint64_t number = 0;
  for (size_t i = 0; i < std::min(places.size(), row.size()); ++i) {
    const auto& digits = places[i].digits;
    const auto digit = std::ranges::lower_bound(digits, static_cast<unsigned char>(row[i]));
    number += static_cast<uint64_t>(digit - digits.begin()) * places[i].weight;
  }
  return number;
}

std::string KeyNear(const std::vector<Place>& places, uint64_t number, uint64_t tolerance) {
  std::string key;
  for (const Place& place : places) {
    key += static_cast<char>(place.digits[number / place.weight]);
    number %= place.weight;
    if (place.weight <= tolerance) break;
  }
  return key;
}

}  // namespace

std::vector<std::string> EvenCuts(std::span<const std::string_view> rows, size_t parts) {
  if (rows.empty() || parts < 2) return {};
  const auto [least, greatest] = std::ranges::minmax(rows);
  if (least == greatest && parts > 2) return {std::string(least), std::string(least) + '\0'};
  const std::vector<Place> places = PlacesOf(rows);
  const uint64_t first = NumberOf(places, least);
  const uint64_t width = NumberOf(places, greatest) + 1 - first;
  std::vector<std::string> cuts;
  for (size_t i = 1; i < parts; ++i) {
    std::string cut = KeyNear(places, first + width * i / parts, width / parts / kPrecision);
    if (cut > (cuts.empty() ? least : cuts.back())) cuts.push_back(std::move(cut));
  }
  return cuts;
}

}  // namespace stele::console
