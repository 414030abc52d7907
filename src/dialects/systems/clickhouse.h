#pragma once

#include "dialects/systems/vocabulary.h"

namespace rowferry::systems {

inline constexpr TypeRow clickhouse_types[]{
    {"Bool", boolean},
    {"Int8", integer, 8},
    {"UInt8", integer, 8, 0, no_sign},
    {"Int16", integer, 16},
    {"UInt16", integer, 16, 0, no_sign},
    {"Int32", integer, 32},
    {"UInt32", integer, 32, 0, no_sign},
    {"Int64", integer, 64},
    {"UInt64", unsigned64},
    {"Decimal(p, s)", decimal, 76, 76},
    {"Float32", float32},
    {"Float64", float64},
    {"String", text},
    {"String", bytes},
    {"FixedString(p)", bytes, 256, 0, pads},
    {"UUID", uuid},
    {"Date32", date},
    {"DateTime64(s, 'UTC')", timestamp, 0, 6},
    {"DateTime64(s, 'UTC')", datetime, 0, 6},  // A zone with summer time would skip an hour.
    {"DateTime64(s)", datetime, 0, 6},
    {"Time64(s)", duration, 0, 6},
};

inline constexpr Dialect clickhouse{
    .name = "clickhouse",
    .types = clickhouse_types,
    .max_name_bytes = 64,  // A name is a file's, in which a byte may take three.
    .forbidden_letters = "\\",
    .dates = {-25'567, 120'529},  // The years 1900 to 2299.
    .syntax = {.schema = "CREATE DATABASE IF NOT EXISTS {name}",
               .nullable = "Nullable({type})",
               .required = "{type}",
               .key = "",
               .ending = "ENGINE = ReplacingMergeTree ORDER BY ({columns})",
               .keyless_ending = "ENGINE = MergeTree ORDER BY tuple()"},
};

}  // namespace rowferry::systems
