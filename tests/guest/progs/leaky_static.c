// SPDX-License-Identifier: MIT
/*
 * A program that no library can get into.
 * Build: -static
 */
int main(void)
{
	return 3;
}
