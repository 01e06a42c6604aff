#!/bin/sh
# ssh runs this with a prompt, and reads the answer. The two variables name the variables that hold
# the secrets. A PIN gets no answer, because a few wrong ones lock a security key.
case $1 in
  "Enter passphrase"*) printenv "$CTRUN_PASSPHRASE_ENV" ;;
  "Enter PIN"* | *"(yes/no"*) exit 1 ;;
  *) printenv "$CTRUN_PASSWORD_ENV" ;;
esac
