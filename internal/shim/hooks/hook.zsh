# Keeps paddock's shims first on PATH. The hook uses only builtins, so it starts no process.
typeset -g __paddock_shims=@SHIMS@
export PADDOCK_SHELL=zsh

__paddock_first() {
	emulate -L zsh
	[[ $path[1] == "$__paddock_shims" ]] || path=("$__paddock_shims" "${(@)path:#$__paddock_shims}")
}

# zsh has no hook between the commands of `source .venv/bin/activate && pip install x`, but its DEBUG trap runs inside
# the sourced file. The trap is set only while a command line runs, so that it does not slow down completion.
__paddock_preexec() {
	emulate -L zsh
	setopt no_local_traps
	__paddock_first
	# zsh remembers where it found a command, and would go on using that path after the command is wrapped.
	local shim
	for shim in "$__paddock_shims"/*(N); do builtin hash -- "${shim:t}=$shim"; done
	if (( __paddock_may_trap && ! $+functions[TRAPDEBUG] )); then
		trap '[[ $PATH == "$__paddock_shims":* ]] || __paddock_first' DEBUG
	fi
}

__paddock_precmd() {
	emulate -L zsh
	setopt no_local_traps
	if (( __paddock_may_trap && ! $+functions[TRAPDEBUG] )); then trap - DEBUG; fi
	__paddock_first
}

# There is only one DEBUG trap, and another tool's must go on working.
typeset -gi __paddock_may_trap=1
if [[ $(trap) == *DEBUG* && $(trap) != *__paddock_first* ]]; then __paddock_may_trap=0; fi

typeset -ga preexec_functions precmd_functions
preexec_functions=(${preexec_functions:#__paddock_preexec} __paddock_preexec)
precmd_functions=(${precmd_functions:#__paddock_precmd} __paddock_precmd)
__paddock_first
