// SPDX-License-Identifier: MIT
/* Printing by BTF types, against what the compiler lays out. */
#include "print/hooks/typed.h"

#include <stdlib.h>

#include <bpf/btf.h>

#include "unit.h"

struct sample {
	char name[4];
	int small : 3;
	unsigned int state : 5;
	int pair[2];
};

static struct btf *btf;

static int describe(void)
{
	int integer, text, pair, state, type;

	btf = btf__new_empty();
	integer = btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
	text = btf__add_array(btf, integer, btf__add_int(btf, "char", 1, BTF_INT_SIGNED), 4);
	pair = btf__add_array(btf, integer, integer, 2);
	state = btf__add_enum(btf, "state", 4);
	btf__add_enum_value(btf, "BUSY", 17);
	type = btf__add_struct(btf, "sample", sizeof(struct sample));
	btf__add_field(btf, "name", text, 0, 0);
	btf__add_field(btf, "small", integer, 32, 3);
	btf__add_field(btf, "state", state, 35, 5);
	btf__add_field(btf, "pair", pair, 64, 0);
	return type;
}

static void expect(int type, const void *data, size_t size, bool json, const char *wanted)
{
	struct out out;

	out_memory(&out);
	typed_print(&(struct typed){ .out = &out, .btf = btf, .json = json }, type, data, size);
	if (wanted)
		ck_assert_str_eq(out_string(&out), wanted);
	ck_assert_ptr_null(strchr(out_string(&out), '\033'));
	out_close(&out);
}

TEST(a_struct_prints_as_text_and_as_json)
{
	const struct sample sample = { { 'a', '\033', '"', 'z' }, -2, 17, { -1, 7 } };
	const int type = describe();

	expect(type, &sample, sizeof(sample), false,
	       "{name=a\\x1b\"z small=-2 state=BUSY pair=[-1, 7]}");
	expect(type, &sample, sizeof(sample), true,
	       "{\"name\":\"a\\u001b\\\"z\",\"small\":-2,\"state\":\"BUSY\",\"pair\":[-1,7]}");
	expect(type, &sample, 2, true, "\"611b\"");
	expect(0, &sample, 2, false, "611b");
	btf__free(btf);
}

TEST(types_that_lie_never_lead_outside_the_data)
{
	for (int round = 0; round < 2000; round++) {
		const size_t size = 1 + unit_random() % 40;
		char *data = memset(malloc(size), '\033', size);
		const int type = describe() + 1;

		btf__add_struct(btf, "wild", unit_random() % 48);
		for (int member = 0; member < 2; member++)
			btf__add_field(btf, "member", (int)(1 + unit_random() % (type + 1)),
				       8 * (unit_random() % 48),
				       unit_random() % 2 * (unit_random() % 200));
		expect(type, data, size, round % 2, NULL);
		btf__free(btf);
		free(data);
	}
}
