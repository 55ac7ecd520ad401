#include "gems.slangh"
#include "paint.slangh"
