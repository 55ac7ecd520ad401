#define PALETTE "palettes/gradient.hlsli"
#include "escape_time.hlsli"
