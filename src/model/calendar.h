#pragma once

#include <chrono>
#include <cstdint>

namespace rowferry {

constexpr std::int64_t nanos_per_second = 1'000'000'000;
constexpr std::int64_t seconds_per_day = 86'400;

// A date as it was written, which no calendar need have: 0000-00-00 and 2024-02-31 are values.
struct Date {
  std::int32_t year = 0;
  std::uint16_t month = 0;
  std::uint16_t day = 0;

  // From days since 1970-01-01, in the proleptic Gregorian calendar.
  static Date from_days(std::int64_t days) {
    const std::chrono::year_month_day civil{std::chrono::sys_days{std::chrono::days{days}}};
    return {int(civil.year()), std::uint16_t(unsigned(civil.month())),
            std::uint16_t(unsigned(civil.day()))};
  }

  bool exists() const { return civil().ok(); }

  // Days since 1970-01-01. The date must exist.
  std::int64_t days() const { return std::chrono::sys_days{civil()}.time_since_epoch().count(); }

 private:
  std::chrono::year_month_day civil() const {
    return {std::chrono::year{year}, std::chrono::month{month}, std::chrono::day{day}};
  }
};

constexpr std::int64_t clock_nanos(std::uint64_t hours, std::uint64_t minutes,
                                   std::uint64_t seconds, std::uint64_t micros) {
  return std::int64_t((((hours * 60 + minutes) * 60 + seconds) * 1'000'000 + micros) * 1000);
}

struct DateTime {
  Date date;
  std::int64_t nanos = 0;  // Since midnight.

  // From microseconds since 1970-01-01 00:00.
  static DateTime from_micros(std::int64_t micros) {
    const auto days = std::chrono::floor<std::chrono::days>(std::chrono::microseconds{micros});
    return {Date::from_days(days.count()),
            (std::chrono::microseconds{micros} - days).count() * 1000};
  }

  // Microseconds since 1970-01-01 00:00. The date must exist.
  std::int64_t micros() const { return date.days() * seconds_per_day * 1'000'000 + nanos / 1000; }
};

static_assert(sizeof(Date) == 8 && sizeof(DateTime) == 16, "equal values must be equal bytes");

}  // namespace rowferry
