# Keeps paddock's shims first on PATH. The hook uses only builtins, so it starts no process.
set -g __paddock_shims @SHIMS@
set -gx PADDOCK_SHELL fish

function __paddock_first --on-variable PATH
    test "$PATH[1]" = $__paddock_shims; and return
    set -l rest
    for dir in $PATH
        test "$dir" = $__paddock_shims; or set -a rest $dir
    end
    # With no scope named, a PATH that was set for one command does not become the shell's.
    set PATH $__paddock_shims $rest
end
__paddock_first
