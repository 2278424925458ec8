// SPDX-License-Identifier: MIT
/* A user's program, in what C99 and C++11 share, that uses each macro of libetap. */
#include <stdio.h>

#include <etap.h>
#include <mach/etap.h>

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
	etap_probe(7, sizeof(sold), &sold);
	etap_voucher_adopt(before);
	printf("sold %d\n", sold);
	return 0;
}
