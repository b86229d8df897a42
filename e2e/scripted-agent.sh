#!/bin/sh
# The agent of every testscript. doc.go says what it runs and what it records.
set -eu

plain() { printf %s "$1" | sed -e 's/\["/-/g' -e 's/"\]//g' | tr -c 'A-Za-z0-9._-' _; }

step=${HARNESS_STEP:-}
name=$(plain "${step:-default}")
block=$(plain "${step%%\[*}")
KEY=
case $step in *\[*)
	KEY=${step#*\[\"}
	KEY=${KEY%\"\]}
	;;
esac

# Creating the prompt's copy claims a number, even among parallel calls. A strict
# sandbox allows no record at all.
CALL=1
if [ -w "$WORK/prompts" ]; then
	until (set -C && cat "$HARNESS_PROMPT_FILE" >"$WORK/prompts/$HARNESS_ROLE.$name.$CALL.txt") 2>/dev/null; do
		[ -e "$WORK/prompts/$HARNESS_ROLE.$name.$CALL.txt" ]
		CALL=$((CALL + 1))
	done
	printf '%s %s %s\n' "$HARNESS_ROLE" "${step:--}" "${HARNESS_ATTEMPT:-0}" >>"$WORK/calls.log"
fi
export KEY CALL

folder=$WORK/agent/$HARNESS_ROLE number=$CALL
if [ "$HARNESS_ROLE" = generator ]; then
	folder=$WORK/agent number=$HARNESS_ATTEMPT
fi

# shellcheck disable=SC2016 # these expand in the script's own shell
functions='
cost() { printf "{\"usd\": %s, \"input_tokens\": 1000, \"output_tokens\": 100}" "$1" >"$HARNESS_USAGE_FILE"; }
await() { until [ -e "$1" ]; do sleep 0.02; done; }
'
for base in "$name.$number" "$name" "$block.$number" "$block" "default.$number" default; do
	if [ -f "$folder/$base.sh" ]; then
		exec sh -ec "$functions"'. "$0"' "$folder/$base.sh"
	fi
	for answer in "$folder/$base.json" "$folder/$base.txt"; do
		if [ -f "$answer" ]; then
			exec cat "$answer"
		fi
	done
done
echo "scripted-agent: $folder has no script for $name" >&2
exit 1
