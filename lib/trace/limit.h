/* SPDX-License-Identifier: MIT */
/*
 * LIMIT() marks a threshold at which a reader or writer spills, forgets or merges. Real input rarely
 * gets there, so a test that is built with the sanitizers may lower them all, to limit_ceiling.
 */
#ifndef ETAP_TRACE_LIMIT_H
#define ETAP_TRACE_LIMIT_H

#ifdef __SANITIZE_ADDRESS__
/* 0 leaves the limits as they are. */
__attribute__((weak)) unsigned int limit_ceiling;
#define LIMIT(usual) (limit_ceiling && limit_ceiling < (usual) ? limit_ceiling : (usual))
#else
#define LIMIT(usual) (usual)
#endif

#endif
