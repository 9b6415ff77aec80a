#include "services/planner/llm/charges.h"

#include <cmath>

#include "lib/metrics/metrics.h"

namespace agentvault::planner {
namespace {

constexpr Metric kTokens = {"model_tokens_total", "Tokens charged, by kind."};
constexpr Metric kCachedTokens = {
    "model_cached_tokens_total",
    "Prompt tokens that the provider read from its cache."};
constexpr Metric kCost = {"model_cost_dollars_total", "What the tokens cost."};

uint64_t CostMicros(const Usage& usage, const LlmPrices& prices) {
  const auto times = [](double price, uint64_t tokens) {
    return price * static_cast<double>(tokens);
  };
  const double micros =
      times(prices.input, usage.prompt_tokens - usage.cached_tokens -
                              usage.cache_write_tokens) +
      times(prices.cached_input, usage.cached_tokens) +
      times(prices.cache_write, usage.cache_write_tokens) +
      times(prices.output, usage.completion_tokens);
  // Up, but not for an error of rounding.
  return static_cast<uint64_t>(std::ceil(micros * (1 - 1e-12)));
}

}  // namespace

v1::Budget CostOfUsage(const Usage& usage,
                       const std::optional<LlmPrices>& prices) {
  v1::Budget cost;
  cost.set_tokens(usage.prompt_tokens + usage.completion_tokens);
  if (prices) cost.set_cost_micros(CostMicros(usage, *prices));
  return cost;
}

void Charge(const Usage& usage, const std::optional<LlmPrices>& prices,
            v1::ModelReply& record) {
  record.set_prompt_tokens(usage.prompt_tokens);
  record.set_cached_tokens(usage.cached_tokens);
  record.set_cache_write_tokens(usage.cache_write_tokens);
  record.set_completion_tokens(usage.completion_tokens);
  record.set_reasoning_tokens(usage.reasoning_tokens);
  if (prices) record.set_cost_micros(CostMicros(usage, *prices));
  Count(kTokens, {{"kind", "prompt"}},
        static_cast<double>(usage.prompt_tokens));
  Count(kTokens, {{"kind", "completion"}},
        static_cast<double>(usage.completion_tokens));
  Count(kCachedTokens, {}, static_cast<double>(usage.cached_tokens));
  Count(kCost, {}, static_cast<double>(record.cost_micros()) / 1e6);
}

void DeclareCharges() {
  v1::ModelReply nothing;
  Charge({}, std::nullopt, nothing);
}

}  // namespace agentvault::planner
