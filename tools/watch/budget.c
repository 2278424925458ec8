// SPDX-License-Identifier: MIT
/* A bucket of tokens, with a reserve. */
#include "watch/budget.h"

#include "trace/clock.h"

#define SAVED_SECONDS 60
/* The rest of the share pays for looking at deadlines, and for storing. */
#define EARNED_SHARE 0.8
/* With less than this part of a full bucket to spend, a window would be too short to be of use. */
#define LEAST_PART 8
#define FIRST_NS_PER_BYTE 30
/* What a window costs however small it is, as the bytes that would cost as much. */
#define FIXED_BYTES (512 << 10)

static double capacity(const struct budget *budget)
{
	return budget->share * SAVED_SECONDS * NS_PER_S;
}

struct budget budget_start(double share, uint64_t now)
{
	struct budget budget = { .share = share, .per_byte = FIRST_NS_PER_BYTE, .earned_at = now };

	budget.saved = capacity(&budget);
	return budget;
}

void budget_earn(struct budget *budget, uint64_t now)
{
	budget->saved += (double)(now - budget->earned_at) * budget->share * EARNED_SHARE;
	budget->earned_at = now;
	if (budget->saved > capacity(budget))
		budget->saved = capacity(budget);
}

void budget_spend(struct budget *budget, uint64_t ns)
{
	budget->saved -= (double)ns;
}

void budget_spend_on(struct budget *budget, uint64_t ns, uint64_t bytes)
{
	budget_spend(budget, ns);
	budget->per_byte = (budget->per_byte + (double)ns / (double)(bytes + FIXED_BYTES)) / 2;
}

uint64_t budget_allows(const struct budget *budget, bool is_news)
{
	const double spare = budget->saved - (is_news ? 0 : capacity(budget) / 2);

	if (spare < capacity(budget) / LEAST_PART)
		return 0;
	return (uint64_t)(spare / (budget->per_byte + 1)) + 1;
}
