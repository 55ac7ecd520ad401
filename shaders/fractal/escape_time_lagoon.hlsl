#define PALETTE "palettes/lagoon.hlsli"
#include "escape_time.hlsli"
