// The stored form of a manifest, which docs/command-line.md describes.
#include "runtime/run/Manifest.h"

#include "runtime/run/Messages.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace hpk::run {
namespace {

using Json = nlohmann::json;
using Op = Formula::Op;

constexpr int formatVersion = 1;
const std::vector<std::string> directionNames{"in", "out", "inout"};
const std::vector<std::string> collisionNames{"none", "stores", "additions"};
const std::vector<std::string> opNames{"constant", "name",     "convert",  "negate", "abs",
                                       "add",      "subtract", "multiply", "min",    "max",
                                       "div",      "modulo",   "divide"};

struct Damaged : std::runtime_error {
  explicit Damaged(const Json &part) : std::runtime_error("unexpected " + part.dump()) {}
};

template <typename Enum>
Enum readEnum(const Json &json, const std::vector<std::string> &names) {
  auto found = std::ranges::find(names, json.get<std::string>());
  if (found == names.end())
    throw Damaged(json);
  return static_cast<Enum>(found - names.begin());
}

Element readElement(const Json &json) {
  if (std::optional<Element> element = files::elementNamed(json.get<std::string>()))
    return *element;
  throw Damaged(json);
}

// A constant is text, since JSON has no number for infinity.
Json writeFormula(const Formula &formula) {
  Json json{{"op", opNames[static_cast<size_t>(formula.op)]}, {"type", nameOf(formula.type)}};
  if (formula.op == Op::Constant)
    json["value"] = toText(isFloat(formula.type) ? Element::F64 : formula.type, formula.constant);
  if (formula.op == Op::Name)
    json["name"] = formula.name;
  for (const Formula &operand : formula.operands)
    json["operands"].push_back(writeFormula(operand));
  return json;
}

Formula readFormula(const Json &json) {
  Formula formula{readEnum<Op>(json.at("op"), opNames), readElement(json.at("type"))};
  if (formula.op == Op::Constant) {
    std::optional<Number> value = files::parseNumber(json.at("value").get<std::string>());
    if (!value)
      throw Damaged(json);
    formula.constant = narrow(formula.type, *value);
  } else if (formula.op == Op::Name) {
    formula.name = json.at("name");
  } else {
    for (const Json &operand : json.at("operands"))
      formula.operands.push_back(readFormula(operand));
    if (formula.operands.size() != (formula.op < Op::Add ? 1 : 2))
      throw Damaged(json);
  }
  return formula;
}

Json writeParameter(const Parameter &parameter) {
  Json json{{"name", parameter.name},
            {"direction", directionNames[static_cast<size_t>(parameter.direction)]},
            {"element", nameOf(parameter.element)},
            {"extents", Json::array()}};
  for (const Extent &extent : parameter.extents)
    json["extents"].push_back({{"text", extent.text}, {"formula", writeFormula(extent.formula)}});
  if (parameter.isSparse)
    json["layout"] = "csr";
  if (parameter.isConstant)
    json["constant"] = true;
  if (!parameter.typeName.empty())
    json["type_name"] = parameter.typeName;
  if (parameter.defaultValue)
    json["default"] = writeFormula(*parameter.defaultValue);
  return json;
}

Parameter readParameter(const Json &json) {
  Parameter parameter{json.at("name"),
                      readEnum<Parameter::Direction>(json.at("direction"), directionNames),
                      readElement(json.at("element")), json.value("type_name", "")};
  for (const Json &extent : json.at("extents"))
    parameter.extents.push_back({extent.at("text"), readFormula(extent.at("formula"))});
  if (json.contains("default"))
    parameter.defaultValue = readFormula(json.at("default"));
  parameter.isConstant = json.value("constant", false);
  parameter.isSparse = json.contains("layout");
  if (parameter.isSparse && (json.at("layout") != "csr" || parameter.extents.size() != 2 ||
                             parameter.element < Element::F32))
    throw Damaged(json);
  return parameter;
}

Manifest readManifest(const Json &json) {
  Manifest manifest{json.at("kernel"), json.at("target")};
  json.at("processor").at("architecture").get_to(manifest.processor.architecture);
  json.at("processor").at("features").get_to(manifest.processor.features);
  json.at("defines").get_to(manifest.defines);
  for (const Json &size : json.at("sizes")) {
    manifest.sizes.push_back({size.at("name")});
    if (size.contains("value"))
      manifest.sizes.back().value = size.at("value").get<int64_t>();
  }
  for (const Json &parameter : json.at("parameters"))
    manifest.parameters.push_back(readParameter(parameter));
  if (json.contains("collisions"))
    manifest.collisions = readEnum<Collisions>(json.at("collisions"), collisionNames);
  manifest.rates = json.value("compress", Rates());
  manifest.refusal = json.value("no_pieces", "");
  return manifest;
}

template <typename Item>
const Item *findNamed(const std::vector<Item> &items, const std::string &name) {
  auto found = std::ranges::find(items, name, &Item::name);
  return found == items.end() ? nullptr : &*found;
}

} // namespace

std::string Parameter::typeText() const {
  std::vector<std::string> texts;
  texts.reserve(extents.size());
  for (const Extent &extent : extents)
    texts.push_back(extent.text);
  return (isSparse ? "csr " : "") + (typeName.empty() ? nameOf(element) : typeName) +
         (isArray() ? "[" + join(texts) + "]" : "");
}

const Parameter *Manifest::findParameter(const std::string &name) const {
  return findNamed(parameters, name);
}

const Size *Manifest::findSize(const std::string &name) const { return findNamed(sizes, name); }

std::string toJson(const Manifest &manifest) {
  const Processor &processor = manifest.processor;
  Json json{
      {"version", formatVersion},
      {"kernel", manifest.kernel},
      {"target", manifest.target},
      {"processor", {{"architecture", processor.architecture}, {"features", processor.features}}},
      {"defines", manifest.defines},
      {"collisions", collisionNames[static_cast<size_t>(manifest.collisions)]},
      {"sizes", Json::array()},
      {"parameters", Json::array()}};
  for (const Size &size : manifest.sizes) {
    json["sizes"].push_back({{"name", size.name}});
    if (size.value)
      json["sizes"].back()["value"] = *size.value;
  }
  for (const Parameter &parameter : manifest.parameters)
    json["parameters"].push_back(writeParameter(parameter));
  if (!manifest.rates.empty())
    json["compress"] = manifest.rates;
  if (!manifest.refusal.empty())
    json["no_pieces"] = manifest.refusal;
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

Manifest parseManifest(const std::string &origin, std::string_view text) {
  Json found;
  try {
    Json json = Json::parse(text);
    found = json.at("version");
    if (found == formatVersion)
      return readManifest(json);
  } catch (const std::exception &error) {
    fail("the manifest of " + quote(origin) + " is damaged: " + error.what());
  }
  fail("the manifest of " + quote(origin) + " has version " + found.dump() +
       ", but this program reads version " + std::to_string(formatVersion) +
       "; use the hpk-run that came with its compiler");
}

} // namespace hpk::run
