# SPDX-License-Identifier: MIT
# Span ids are hashed with libmd's SHA-256.

TOOL_LIBS += -lmd
