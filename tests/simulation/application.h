#pragma once

#include "database.h"

namespace rowferry::simulation {

// Writes to the source, as the weather allows. Keys and values are few, so that changes meet.
class Application {
 public:
  // Creates the first tables, with some rows.
  Application(World& world, Database& database);

  // One transaction, or one statement of DDL.
  void act();

 private:
  void create(const std::string& name, Relation relation);
  void create_any();
  void change_schema();
  void exchange_rows(Relation& relation);
  void change_row(const std::string& table);
  void insert(const std::string& table);
  void update(const std::string& table, Record& row, const std::string& column, Value value);
  void cascade(const std::string& parent, Value from, Value to);

  // None if the one that was tried is taken.
  Value new_value(const Relation& relation, const std::string& column);

  World& world_;
  Database& database_;
  Relations& relations_;
};

}  // namespace rowferry::simulation
