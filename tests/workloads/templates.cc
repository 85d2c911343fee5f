/* Input for a compiler: instantiating this takes its stack far beyond the kernel's copy. */
#include <functional>
#include <future>
#include <map>
#include <regex>
#include <string>
#include <tuple>
#include <unordered_map>
#include <variant>
#include <vector>

using Key = std::tuple<int, std::string, double>;
using Value = std::variant<int, std::string, std::vector<Key>, std::map<Key, std::string>>;

std::size_t work(const std::string &text, std::unordered_map<std::string, Value> table)
{
	auto size = std::async([&] {
		return std::visit([](auto &a, auto &b) { return sizeof(a) + sizeof(b); },
				  table[text], table["other"]);
	});

	return size.get() + std::regex_replace(text, std::regex("(a|b)+c"), "$1").size();
}
