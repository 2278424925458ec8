/* SPDX-License-Identifier: MIT */
/* What a stack's frames say of a wait. The rules go by images and by words, and know no program. */
#ifndef ETAP_ANALYSIS_WHY_FRAMES_H
#define ETAP_ANALYSIS_WHY_FRAMES_H

#include "analysis/why/step.h"

typedef bool why_frame_test(const struct why_frame *frame);

/* It has a name, and is neither the kernel's nor the C library's. */
bool why_frame_is_programs_own(const struct why_frame *frame);
/* It is a line of Python or Java, and not of the standard library or an installed Python package. */
bool why_frame_is_applications_line(const struct why_frame *frame);
/* It is a function in Python or Java. */
bool why_frame_is_of_runtime(const struct why_frame *frame);
/* Its name says that it is a means of waiting, which many callers share. */
bool why_frame_is_means_of_waiting(const struct why_frame *frame);
/* The innermost frame, from @at outwards, that passes @test; or NULL. */
const struct why_frame *why_first_frame(const struct why_stack *stack, const struct why_frame *at,
					why_frame_test *test);

/* For these two, @stack may be NULL. The program's function that asked for the wait, or NULL. */
const struct why_frame *why_stack_waiter(const struct why_stack *stack);
/* Whether that function is named for sleeping, and no caller of it for waiting. */
bool why_stack_is_of_sleep(const struct why_stack *stack);

#endif
