#!/bin/sh
# The toy compiler fills in the words in capitals.
exec toy ACTION ERROR "$@"
