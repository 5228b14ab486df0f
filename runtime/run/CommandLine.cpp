// Hands options to CLI11, and words its complaints.
#include "runtime/run/CommandLine.h"

#include "runtime/run/Messages.h"
#include "runtime/support/Spelling.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace hpk::run {
namespace {

class HelpFormatter : public CLI::Formatter {
public:
  explicit HelpFormatter(std::string usage) : usage(std::move(usage)) { column_width(28); }

  std::string make_description(const CLI::App *) const override { return ""; }
  std::string make_usage(const CLI::App *app, std::string name) const override {
    return "Usage: " + name + " " + usage + "\n\n" + app->get_description() + "\n";
  }

private:
  std::string usage;
};

[[noreturn]] void refuseOption(const CLI::App &app, const std::string &word) {
  std::vector<std::string> known;
  for (const CLI::Option *option : app.get_options())
    for (const std::string &name : option->get_lnames())
      known.push_back("--" + name);
  std::string name = word.substr(0, word.find('=')), hint = didYouMean(name, known);
  if (name == "--target" && std::ranges::count(known, "--device") > 0)
    hint = "; choose a device, such as `--device sim:gfx90a`";
  if (hint.empty() && app.get_help_ptr())
    hint = "; see " + quote(app.get_name() + " --help");
  throw UsageError(quote(app.get_name()) + " has no option " + quote(name) + hint);
}

} // namespace

CommandLine::CommandLine(const std::string &command, const std::string &usage,
                         const std::string &description)
    : app(std::make_unique<CLI::App>(description, command)) {
  app->allow_extras();
  app->formatter(std::make_shared<HelpFormatter>(usage));
  app->set_help_flag("-h,--help", "Print this help");
  app->set_version_flag("--version", command.substr(0, command.find(' ')) + " " HPK_VERSION,
                        "Print the version");
}

CommandLine::CommandLine(const std::string &function)
    : app(std::make_unique<CLI::App>("", function)) {
  app->allow_extras();
  app->set_help_flag();
}

CommandLine::~CommandLine() = default;

void CommandLine::addFlag(const std::string &names, const std::string &help, bool &given) {
  app->add_flag_callback(names, [&given] { given = true; }, help);
}

void CommandLine::addOption(const std::string &names, const std::string &valueName,
                            const std::string &help, const Reader &read) {
  auto readAll = [name = names.substr(names.find(',') + 1), read](const CLI::results_t &values) {
    for (const std::string &value : values) {
      try {
        if (value.empty() || value.starts_with("--"))
          throw UsageError("needs a value");
        read(value);
      } catch (const UsageError &error) {
        throw UsageError(quote(name) + " " + error.what());
      }
    }
    return true;
  };
  app->add_option(names, CLI::callback_t(readAll), help)->type_name(valueName)->take_all();
}

void CommandLine::addOption(const std::string &names, const std::string &valueName,
                            const std::string &help, std::string &last) {
  addOption(names, valueName, help, [&last](const std::string &value) { last = value; });
}

std::vector<std::string> CommandLine::parse(const std::vector<std::string> &words) {
  try {
    app->parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp &) {
    print(app->help());
    throw Answered();
  } catch (const CLI::CallForVersion &version) {
    print(version.what() + std::string("\n"));
    throw Answered();
  } catch (const CLI::ArgumentMismatch &) {
    throw UsageError(quote(words.back()) + " needs a value");
  } catch (const CLI::ParseError &error) {
    throw UsageError(error.what());
  }

  std::vector<std::string> rest = app->remaining();
  auto separator = std::ranges::find(rest, "--");
  for (auto word = rest.begin(); word != separator; ++word)
    if (word->starts_with('-'))
      refuseOption(*app, *word);
  if (separator != rest.end())
    rest.erase(separator);
  return rest;
}

} // namespace hpk::run
