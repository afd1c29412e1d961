# Keeps paddock's shims first on PATH. The hook uses only builtins, so it starts no process.
__paddock_shims=@SHIMS@
export PADDOCK_SHELL=bash

# It returns the status that it was called with, which the next hook may want to show.
__paddock_first() {
	local status=$? rest=":${PATH-}:"
	if [[ $rest != ":$__paddock_shims:"* ]]; then
		while [[ $rest == *":$__paddock_shims:"* ]]; do
			rest=${rest/":$__paddock_shims:"/:}
		done
		export PATH=$__paddock_shims${rest%:}
	fi
	# bash remembers where it found a command, and would go on using that path after the command is wrapped.
	if [[ -o hashall ]]; then builtin hash -r; fi
	return "$status"
}

# The DEBUG trap runs before each command of a line, as in `source .venv/bin/activate && pip install x`. It is set at
# the first prompt, because a sourced file cannot see the trap of another tool, which must go on working.
__paddock_prompt() {
	local status=$? earlier
	if [[ -z ${__paddock_trapped-} ]]; then
		__paddock_trapped=1
		eval "earlier=($(trap -p DEBUG))"
		# Passing "$_" as the last argument keeps its value for the user's command.
		trap -- '__paddock_first "$_" && : "$_"; '"${earlier[2]:-: \"\$_\"}" DEBUG
	fi
	__paddock_first
	return "$status"
}
declare -ft __paddock_prompt # lets the function see the DEBUG trap

if [[ ${PROMPT_COMMAND[*]-} != *__paddock_prompt* ]]; then
	PROMPT_COMMAND=${PROMPT_COMMAND:+$PROMPT_COMMAND$'\n'}__paddock_prompt
fi
__paddock_first
