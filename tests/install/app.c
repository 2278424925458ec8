// SPDX-License-Identifier: MIT
/* A user's program, in what C99 and C++11 share, that uses each macro of libetap. */
#include <stdio.h>

#include <etap.h>
#include <mach/etap.h>

static void serve(const char *table)
{
	ETAP_SCOPE("serve", ETAP_STR("table", table), ETAP_BOOL("cached", 1));
	ETAP_NAMED_SCOPE(table);
	etap_handle_t job;

	ETAP_START(job, "job", ETAP_U64("id", 77));
	ETAP_RESUME(job);
	ETAP_BEGIN("query", ETAP_STR("table", table));
	ETAP_END("query", ETAP_I64("rows", 3));
	ETAP_SUSPEND(job);
	ETAP_FINISH(job);
	ETAP_START(job, "job");
	ETAP_FINISH_WITH(job, "job", ETAP_BOOL("ok", 0));
	ETAP_NAMED_START(job, table);
	ETAP_NAMED_FINISH_WITH(job, table, ETAP_U64("rows", 1));
	ETAP_NAMED_BEGIN(table, ETAP_U64("shard", 2));
	ETAP_NAMED_END(table);
	ETAP_NAMED_EVENT(table, ETAP_STR("state", "open"));
	ETAP_NAMED_COUNTER(table, 4);
	ETAP_NAMED_COUNTER_F64(table, 0.5);
}

int main(void)
{
	etap_voucher_t before = etap_voucher_adopt(etap_voucher_create("sale"));
	int sold;

	for (sold = 0; sold < 3; sold++) {
		ETAP_SCOPE("sell");
		ETAP_BEGIN("pay");
		ETAP_EVENT("checkout", ETAP_U64("order", 4700 + sold), ETAP_STR("sku", "kettle"),
			   ETAP_I64("change", -2), ETAP_F64("price", 19.5));
		ETAP_END("pay");
		ETAP_EVENT("sold");
		ETAP_COUNTER("stock", 10 - sold);
	}
	serve("orders");
	etap_probe(7, sizeof(sold), &sold);
	etap_voucher_adopt(before);
	printf("sold %d\n", sold);
	return 0;
}
