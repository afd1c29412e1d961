# Generated from paddock's command definitions by `go generate ./...`; do not edit.

# Describes a place on the command line. Each word has four fields: itself, the next place, its value, a description.
function __paddock_place --no-scope-shadowing
	switch $argv[1]
	case 'the program'
		set argument '<programs>'
		set after_argument 'its arguments'
		set known
	case 'its arguments'
		set argument '<files>'
		set after_argument 'its arguments'
		set known
	case 'paddock'
		set argument '<text>'
		set after_argument 'paddock'
		set known \
			activate 'paddock activate' '' 'print the shell hook that keeps wrapped commands first on PATH' \
			add 'paddock add' '' 'grant a path in paddock.toml, or what --trace showed to be missing' \
			allow 'paddock allow' '' 'allow something from now on, for you alone' \
			check 'paddock check' '' 'start a sandbox and try each protection' \
			clean 'paddock clean' '' 'remove this project\'s private caches, and what pip and gem installed there' \
			completions 'paddock completions' '' 'print the completion script for a shell' \
			doctor 'paddock doctor' '' 'examine this machine and your set-up, and print the fix for each problem' \
			edit 'paddock edit' '' 'open the project\'s paddock.toml in your editor, and check it' \
			export 'paddock export' '' 'print the project\'s settings as JSON, for `paddock import` elsewhere' \
			import 'paddock import' '' 'write the project\'s paddock.toml from an export, and show what it grants' \
			init 'paddock init' '' 'write a paddock.toml for this project' \
			list 'paddock list' '' 'show each path, host and variable that a run would get, and why' \
			lock 'paddock lock' '' 'record the project\'s sandbox in paddock.lock, and check it' \
			log 'paddock log' '' 'show the last run: how it ended, what it was refused and what was mounted' \
			man 'paddock man' '' 'print the manual page' \
			mcp 'paddock mcp' '' 'run MCP servers in a sandbox, behind a tool policy' \
			profile 'paddock profile' '' 'make, show and delete named sets of flags' \
			remove 'paddock remove' '' 'take a path out of the project\'s paddock.toml' \
			review 'paddock review' '' 'show, apply or discard the changes that `run --review` held back' \
			run 'paddock run' '' 'run a command in a sandbox' \
			scan 'paddock scan' '' 'detect this machine\'s tools again; `scan secrets` looks for credentials' \
			set 'paddock set' '' 'save flags in the project\'s paddock.toml, to share with your team' \
			status 'paddock status' '' 'show what this machine has: bwrap, kernel, toolchains and optional modules' \
			syscalls 'paddock syscalls' '' 'list the system calls that a seccomp preset refuses and allows' \
			trust 'paddock trust' '' 'show what the project\'s paddock.toml grants, and agree to it' \
			unwrap 'paddock unwrap' '' 'let wrapped commands run with no sandbox again' \
			version 'paddock version' '' 'print paddock\'s version' \
			wrap 'paddock wrap' '' 'make commands always run in a sandbox' \
			--version 'paddock' '' 'print the version' \
			--help 'paddock' '' 'show help'
	case 'paddock activate'
		set argument 'bash zsh fish'
		set after_argument 'paddock activate'
		set known \
			--help 'paddock activate' '' 'show help'
	case 'paddock add'
		set argument '<files>'
		set after_argument 'paddock add'
		set known \
			--mode 'paddock add' 'ro rw' 'MODE of access: ro or rw' \
			--from-trace 'paddock add' '' 'propose the smallest grants for the last traced run, or for the record in FILE' \
			--yes 'paddock add' '' 'accept what --from-trace proposes without asking' \
			--help 'paddock add' '' 'show help'
	case 'paddock allow'
		set argument '<programs>'
		set after_argument 'its arguments'
		set known \
			--profile 'paddock allow' '<profiles>' 'apply the profile NAME' \
			--dev 'paddock allow' '' 'let the command read .env files, change src and commit; --dev=false forbids that' \
			--ask 'paddock allow' '<text>' 'choose WHERE paddock asks its questions: auto (on a terminal), page (on the approval page) or never' \
			--ask-wait 'paddock allow' '<text>' 'refuse a connection if you have not answered in TIME; the default is 30s' \
			--net 'paddock allow' 'off allow full' 'set the network\'s MODE: off, allow (only listed hosts) or full' \
			--domain 'paddock allow' '<text>' 'allow connections to HOST[:PORT], to *.SUFFIX, or with * to any public host' \
			--request 'paddock allow' '<text>' 'allow a host only the requests that match \'METHODS URL\', as in \'GET https://HOST/v1/**\'' \
			--publish 'paddock allow' 'auto' 'make the command\'s server reachable at 127.0.0.1:PORT; auto does that for every port' \
			--forward 'paddock allow' '<text>' 'let the command reach your server at 127.0.0.1:PORT' \
			--ro 'paddock allow' '<files>' 'let the command read PATH' \
			--rw 'paddock allow' '<files>' 'let the command read and change PATH' \
			--hide 'paddock allow' '<files>' 'hide PATH and everything under it' \
			--home 'paddock allow' '<text>' 'use a private home directory called NAME, which is kept between runs' \
			--env 'paddock allow' '<text>' 'pass or set the variable NAME[=VALUE]; NAME* passes each one that begins so' \
			--secret 'paddock allow' '<text>' 'with NAME@HOST, let the command send the variable NAME to HOST without being able to read it' \
			--seccomp 'paddock allow' 'none basic strict' 'filter system calls with PRESET: none, basic (the default) or strict' \
			--gui 'paddock allow' '' 'let the command open windows, on Wayland or X11' \
			--optional 'paddock allow' 'audio_pipewire audio_pulse dbus_session gpu ld_so_cache ssh_agent userns' 'add an optional MODULE; `paddock status` lists them' \
			--mem 'paddock allow' '<text>' 'limit memory to SIZE, such as 512M' \
			--cpu 'paddock allow' '<text>' 'limit processor time to CORES, such as 0.5' \
			--pids 'paddock allow' '<text>' 'limit processes and threads to COUNT' \
			--timeout 'paddock allow' '<text>' 'end the run after TIME, such as 90 or 5m, with exit code 124' \
			--global 'paddock allow' '' 'for every project, and not only this one' \
			--list 'paddock allow' '' 'show your grants for this project and for all' \
			--waiting 'paddock allow' '' 'show the connections that wait for your answer, and the approval page\'s link' \
			--revoke 'paddock allow' '' 'remove the grants that the flags name; with no flag, all of them' \
			--json 'paddock allow' '' 'print the report as JSON' \
			--help 'paddock allow' '' 'show help' \
			-- 'the program' '' 'the command follows'
	case 'paddock check'
		set argument '<text>'
		set after_argument 'paddock check'
		set known \
			--json 'paddock check' '' 'print the report as JSON' \
			--help 'paddock check' '' 'show help'
	case 'paddock clean'
		set argument '<text>'
		set after_argument 'paddock clean'
		set known \
			--all 'paddock clean' '' 'remove the caches of every project' \
			--dry-run 'paddock clean' '' 'show what would be removed' \
			--json 'paddock clean' '' 'print the report as JSON' \
			--help 'paddock clean' '' 'show help'
	case 'paddock completions'
		set argument 'bash zsh fish'
		set after_argument 'paddock completions'
		set known \
			--help 'paddock completions' '' 'show help'
	case 'paddock doctor'
		set argument '<text>'
		set after_argument 'paddock doctor'
		set known \
			--json 'paddock doctor' '' 'print the report as JSON' \
			--help 'paddock doctor' '' 'show help'
	case 'paddock edit'
		set argument '<text>'
		set after_argument 'paddock edit'
		set known \
			--help 'paddock edit' '' 'show help'
	case 'paddock export'
		set argument '<text>'
		set after_argument 'paddock export'
		set known \
			--json 'paddock export' '' 'print the report as JSON' \
			--help 'paddock export' '' 'show help'
	case 'paddock import'
		set argument '<files>'
		set after_argument 'paddock import'
		set known \
			--force 'paddock import' '' 'replace an existing paddock.toml without asking' \
			--yes 'paddock import' '' 'trust what it widens without asking' \
			--help 'paddock import' '' 'show help'
	case 'paddock init'
		set argument '<text>'
		set after_argument 'paddock init'
		set known \
			--help 'paddock init' '' 'show help'
	case 'paddock list'
		set argument '<programs>'
		set after_argument 'its arguments'
		set known \
			--profile 'paddock list' '<profiles>' 'apply the profile NAME' \
			--dev 'paddock list' '' 'let the command read .env files, change src and commit; --dev=false forbids that' \
			--ask 'paddock list' '<text>' 'choose WHERE paddock asks its questions: auto (on a terminal), page (on the approval page) or never' \
			--ask-wait 'paddock list' '<text>' 'refuse a connection if you have not answered in TIME; the default is 30s' \
			--net 'paddock list' 'off allow full' 'set the network\'s MODE: off, allow (only listed hosts) or full' \
			--domain 'paddock list' '<text>' 'allow connections to HOST[:PORT], to *.SUFFIX, or with * to any public host' \
			--request 'paddock list' '<text>' 'allow a host only the requests that match \'METHODS URL\', as in \'GET https://HOST/v1/**\'' \
			--publish 'paddock list' 'auto' 'make the command\'s server reachable at 127.0.0.1:PORT; auto does that for every port' \
			--forward 'paddock list' '<text>' 'let the command reach your server at 127.0.0.1:PORT' \
			--ro 'paddock list' '<files>' 'let the command read PATH' \
			--rw 'paddock list' '<files>' 'let the command read and change PATH' \
			--hide 'paddock list' '<files>' 'hide PATH and everything under it' \
			--home 'paddock list' '<text>' 'use a private home directory called NAME, which is kept between runs' \
			--env 'paddock list' '<text>' 'pass or set the variable NAME[=VALUE]; NAME* passes each one that begins so' \
			--secret 'paddock list' '<text>' 'with NAME@HOST, let the command send the variable NAME to HOST without being able to read it' \
			--seccomp 'paddock list' 'none basic strict' 'filter system calls with PRESET: none, basic (the default) or strict' \
			--gui 'paddock list' '' 'let the command open windows, on Wayland or X11' \
			--optional 'paddock list' 'audio_pipewire audio_pulse dbus_session gpu ld_so_cache ssh_agent userns' 'add an optional MODULE; `paddock status` lists them' \
			--mem 'paddock list' '<text>' 'limit memory to SIZE, such as 512M' \
			--cpu 'paddock list' '<text>' 'limit processor time to CORES, such as 0.5' \
			--pids 'paddock list' '<text>' 'limit processes and threads to COUNT' \
			--timeout 'paddock list' '<text>' 'end the run after TIME, such as 90 or 5m, with exit code 124' \
			--trust 'paddock list' '' 'agree to the grants in paddock.toml, for this run only' \
			--json 'paddock list' '' 'print the report as JSON' \
			--help 'paddock list' '' 'show help' \
			-- 'the program' '' 'the command follows'
	case 'paddock lock'
		set argument '<text>'
		set after_argument 'paddock lock'
		set known \
			update 'paddock lock update' '' 'write paddock.lock: the project\'s policy, and hashes of what it makes read-only' \
			verify 'paddock lock verify' '' 'name each difference from paddock.lock, and exit 1 if there is one' \
			--help 'paddock lock' '' 'show help'
	case 'paddock lock update'
		set argument '<text>'
		set after_argument 'paddock lock update'
		set known \
			--system 'paddock lock update' '' 'also record the policy on this machine, and hash every read-only mount' \
			--help 'paddock lock update' '' 'show help'
	case 'paddock lock verify'
		set argument '<text>'
		set after_argument 'paddock lock verify'
		set known \
			--json 'paddock lock verify' '' 'print the report as JSON' \
			--help 'paddock lock verify' '' 'show help'
	case 'paddock log'
		set argument '<text>'
		set after_argument 'paddock log'
		set known \
			--errors 'paddock log' '' 'show only what went wrong' \
			--runs 'paddock log' '<text>' 'look at the last COUNT runs' \
			--json 'paddock log' '' 'print the report as JSON' \
			--help 'paddock log' '' 'show help'
	case 'paddock man'
		set argument '<text>'
		set after_argument 'paddock man'
		set known \
			--help 'paddock man' '' 'show help'
	case 'paddock mcp'
		set argument '<text>'
		set after_argument 'paddock mcp'
		set known \
			approvals 'paddock mcp approvals' '' 'list the tools that you have approved for an hour or always' \
			approve 'paddock mcp approve' '' 'let a waiting call run, and perhaps later calls to its tool' \
			demo 'paddock mcp demo' '' 'show one allowed, one denied and one waiting call, with the approval page up' \
			init 'paddock mcp init' '' 'write a starter policy, or draft one from a server\'s tools' \
			install 'paddock mcp install' '' 'make MCP clients start their servers through paddock' \
			login 'paddock mcp login' '' 'sign in to a remote server, in your browser' \
			logout 'paddock mcp logout' '' 'delete the tokens of a remote server' \
			pending 'paddock mcp pending' '' 'list the calls that wait for approval, or show one in full' \
			pin 'paddock mcp pin' '' 'review the tools whose definitions have changed, and accept them' \
			reject 'paddock mcp reject' '' 'refuse a waiting call' \
			report 'paddock mcp report' '' 'sum up the audit by server, tool and decision' \
			revoke 'paddock mcp revoke' '' 'end a standing approval, so that its tool waits for you again' \
			run 'paddock mcp run' '' 'run an MCP server in a sandbox, or connect to a remote one, behind a tool policy' \
			serve 'paddock mcp serve' '' 'serve the files of one directory over MCP, in a sandbox, behind a tool policy' \
			ui 'paddock mcp ui' '' 'open the approval page, and print its sign-in URL' \
			uninstall 'paddock mcp uninstall' '' 'undo `paddock mcp install`' \
			--help 'paddock mcp' '' 'show help'
	case 'paddock mcp approvals'
		set argument '<text>'
		set after_argument 'paddock mcp approvals'
		set known \
			--json 'paddock mcp approvals' '' 'print the report as JSON' \
			--help 'paddock mcp approvals' '' 'show help'
	case 'paddock mcp approve'
		set argument '<text>'
		set after_argument 'paddock mcp approve'
		set known \
			--hour 'paddock mcp approve' '' 'also approve this tool of this server for an hour' \
			--always 'paddock mcp approve' '' 'also approve it always, with a rule in the server\'s policy' \
			--json 'paddock mcp approve' '' 'print the report as JSON' \
			--help 'paddock mcp approve' '' 'show help'
	case 'paddock mcp demo'
		set argument '<text>'
		set after_argument 'paddock mcp demo'
		set known \
			--no-open 'paddock mcp demo' '' 'do not open a browser' \
			--help 'paddock mcp demo' '' 'show help'
	case 'paddock mcp init'
		set argument '<programs>'
		set after_argument 'its arguments'
		set known \
			--policy 'paddock mcp init' '<files>' 'write to FILE, or - for stdout, and not to the default policy' \
			--name 'paddock mcp init' '<text>' 'the server\'s NAME, as for mcp run' \
			--force 'paddock mcp init' '' 'replace a policy that is there' \
			--wait 'paddock mcp init' '<text>' 'give a server this DURATION to download, start and answer' \
			--url 'paddock mcp init' '<text>' 'connect to the remote server at URL' \
			--header 'paddock mcp init' '<text>' 'send the server the header \'NAME: VALUE\', with each ${VAR} taken from the environment' \
			--server-wait 'paddock mcp init' '<text>' 'fail a call if the remote server says nothing about it for TIME' \
			--profile 'paddock mcp init' '<profiles>' 'apply the profile NAME' \
			--dev 'paddock mcp init' '' 'let the command read .env files, change src and commit; --dev=false forbids that' \
			--ask 'paddock mcp init' '<text>' 'choose WHERE paddock asks its questions: auto (on a terminal), page (on the approval page) or never' \
			--ask-wait 'paddock mcp init' '<text>' 'refuse a connection if you have not answered in TIME; the default is 30s' \
			--net 'paddock mcp init' 'off allow full' 'set the network\'s MODE: off, allow (only listed hosts) or full' \
			--domain 'paddock mcp init' '<text>' 'allow connections to HOST[:PORT], to *.SUFFIX, or with * to any public host' \
			--request 'paddock mcp init' '<text>' 'allow a host only the requests that match \'METHODS URL\', as in \'GET https://HOST/v1/**\'' \
			--publish 'paddock mcp init' 'auto' 'make the command\'s server reachable at 127.0.0.1:PORT; auto does that for every port' \
			--forward 'paddock mcp init' '<text>' 'let the command reach your server at 127.0.0.1:PORT' \
			--ro 'paddock mcp init' '<files>' 'let the command read PATH' \
			--rw 'paddock mcp init' '<files>' 'let the command read and change PATH' \
			--hide 'paddock mcp init' '<files>' 'hide PATH and everything under it' \
			--home 'paddock mcp init' '<text>' 'use a private home directory called NAME, which is kept between runs' \
			--env 'paddock mcp init' '<text>' 'pass or set the variable NAME[=VALUE]; NAME* passes each one that begins so' \
			--secret 'paddock mcp init' '<text>' 'with NAME@HOST, let the command send the variable NAME to HOST without being able to read it' \
			--seccomp 'paddock mcp init' 'none basic strict' 'filter system calls with PRESET: none, basic (the default) or strict' \
			--gui 'paddock mcp init' '' 'let the command open windows, on Wayland or X11' \
			--optional 'paddock mcp init' 'audio_pipewire audio_pulse dbus_session gpu ld_so_cache ssh_agent userns' 'add an optional MODULE; `paddock status` lists them' \
			--mem 'paddock mcp init' '<text>' 'limit memory to SIZE, such as 512M' \
			--cpu 'paddock mcp init' '<text>' 'limit processor time to CORES, such as 0.5' \
			--pids 'paddock mcp init' '<text>' 'limit processes and threads to COUNT' \
			--timeout 'paddock mcp init' '<text>' 'end the run after TIME, such as 90 or 5m, with exit code 124' \
			--help 'paddock mcp init' '' 'show help' \
			-- 'the program' '' 'the command follows'
	case 'paddock mcp install'
		set argument '<files>'
		set after_argument 'paddock mcp install'
		set known \
			--server 'paddock mcp install' '<text>' 'change only the server with this NAME in the client\'s file' \
			--dry-run 'paddock mcp install' '' 'show the change; start nothing and write nothing' \
			--json 'paddock mcp install' '' 'print the report as JSON' \
			--trust 'paddock mcp install' '' 'grant what a project\'s file asks for outside the project' \
			--force 'paddock mcp install' '' 'also rewrite a server that fails when it is tried' \
			--wait 'paddock mcp install' '<text>' 'give a server this DURATION to download, start and answer' \
			--profile 'paddock mcp install' '<profiles>' 'apply the profile NAME' \
			--dev 'paddock mcp install' '' 'let the command read .env files, change src and commit; --dev=false forbids that' \
			--ask 'paddock mcp install' '<text>' 'choose WHERE paddock asks its questions: auto (on a terminal), page (on the approval page) or never' \
			--ask-wait 'paddock mcp install' '<text>' 'refuse a connection if you have not answered in TIME; the default is 30s' \
			--net 'paddock mcp install' 'off allow full' 'set the network\'s MODE: off, allow (only listed hosts) or full' \
			--domain 'paddock mcp install' '<text>' 'allow connections to HOST[:PORT], to *.SUFFIX, or with * to any public host' \
			--request 'paddock mcp install' '<text>' 'allow a host only the requests that match \'METHODS URL\', as in \'GET https://HOST/v1/**\'' \
			--publish 'paddock mcp install' 'auto' 'make the command\'s server reachable at 127.0.0.1:PORT; auto does that for every port' \
			--forward 'paddock mcp install' '<text>' 'let the command reach your server at 127.0.0.1:PORT' \
			--ro 'paddock mcp install' '<files>' 'let the command read PATH' \
			--rw 'paddock mcp install' '<files>' 'let the command read and change PATH' \
			--hide 'paddock mcp install' '<files>' 'hide PATH and everything under it' \
			--home 'paddock mcp install' '<text>' 'use a private home directory called NAME, which is kept between runs' \
			--env 'paddock mcp install' '<text>' 'pass or set the variable NAME[=VALUE]; NAME* passes each one that begins so' \
			--secret 'paddock mcp install' '<text>' 'with NAME@HOST, let the command send the variable NAME to HOST without being able to read it' \
			--seccomp 'paddock mcp install' 'none basic strict' 'filter system calls with PRESET: none, basic (the default) or strict' \
			--gui 'paddock mcp install' '' 'let the command open windows, on Wayland or X11' \
			--optional 'paddock mcp install' 'audio_pipewire audio_pulse dbus_session gpu ld_so_cache ssh_agent userns' 'add an optional MODULE; `paddock status` lists them' \
			--mem 'paddock mcp install' '<text>' 'limit memory to SIZE, such as 512M' \
			--cpu 'paddock mcp install' '<text>' 'limit processor time to CORES, such as 0.5' \
			--pids 'paddock mcp install' '<text>' 'limit processes and threads to COUNT' \
			--timeout 'paddock mcp install' '<text>' 'end the run after TIME, such as 90 or 5m, with exit code 124' \
			--help 'paddock mcp install' '' 'show help'
	case 'paddock mcp login'
		set argument '<text>'
		set after_argument 'paddock mcp login'
		set known \
			--url 'paddock mcp login' '<text>' 'the server is at URL' \
			--client-id 'paddock mcp login' '<text>' 'sign in as the OAuth app with this ID, whose secret is in $PADDOCK_CLIENT_SECRET' \
			--callback-port 'paddock mcp login' '<text>' 'that app redirects to http://127.0.0.1:PORT/callback' \
			--help 'paddock mcp login' '' 'show help'
	case 'paddock mcp logout'
		set argument '<text>'
		set after_argument 'paddock mcp logout'
		set known \
			--help 'paddock mcp logout' '' 'show help'
	case 'paddock mcp pending'
		set argument '<text>'
		set after_argument 'paddock mcp pending'
		set known \
			--json 'paddock mcp pending' '' 'print the report as JSON' \
			--help 'paddock mcp pending' '' 'show help'
	case 'paddock mcp pin'
		set argument '<text>'
		set after_argument 'paddock mcp pin'
		set known \
			--yes 'paddock mcp pin' '' 'accept the changes without asking' \
			--json 'paddock mcp pin' '' 'print the report as JSON' \
			--help 'paddock mcp pin' '' 'show help'
	case 'paddock mcp reject'
		set argument '<text>'
		set after_argument 'paddock mcp reject'
		set known \
			--reason 'paddock mcp reject' '<text>' 'tell the agent why, in TEXT' \
			--json 'paddock mcp reject' '' 'print the report as JSON' \
			--help 'paddock mcp reject' '' 'show help'
	case 'paddock mcp report'
		set argument '<text>'
		set after_argument 'paddock mcp report'
		set known \
			--since 'paddock mcp report' '<text>' 'count only from TIME on' \
			--until 'paddock mcp report' '<text>' 'count only before TIME' \
			--server 'paddock mcp report' '<text>' 'count only the server NAME' \
			--decision 'paddock mcp report' 'allow deny confirm approved rejected blocked' 'count only one DECISION, such as allow, deny, confirm or blocked' \
			--json 'paddock mcp report' '' 'print the report as JSON' \
			--help 'paddock mcp report' '' 'show help'
	case 'paddock mcp revoke'
		set argument '<text>'
		set after_argument 'paddock mcp revoke'
		set known \
			--help 'paddock mcp revoke' '' 'show help'
	case 'paddock mcp run'
		set argument '<programs>'
		set after_argument 'its arguments'
		set known \
			--policy 'paddock mcp run' '<files>' 'judge calls by FILE, in TOML or YAML' \
			--name 'paddock mcp run' '<text>' 'call the server NAME in rules and in the audit' \
			--data 'paddock mcp run' '<files>' 'let the server keep data in PATH, which need not exist: a file in your home, or a directory that ends in /' \
			--project 'paddock mcp run' '' 'let the server use the project in which the client starts it' \
			--confirm-wait 'paddock mcp run' '<text>' 'hold a call that needs approval for TIME, then tell the agent that it is pending' \
			--gateway-tools 'paddock mcp run' '' 'add the tools gateway_status, list_pending, get_pending and list_audit' \
			--trace 'paddock mcp run' '' 'report each path, host and system call that the command was refused' \
			--dry-run 'paddock mcp run' '' 'check the policy, print both bwrap commands, and start nothing' \
			--url 'paddock mcp run' '<text>' 'connect to the remote server at URL' \
			--header 'paddock mcp run' '<text>' 'send the server the header \'NAME: VALUE\', with each ${VAR} taken from the environment' \
			--server-wait 'paddock mcp run' '<text>' 'fail a call if the remote server says nothing about it for TIME' \
			--profile 'paddock mcp run' '<profiles>' 'apply the profile NAME' \
			--dev 'paddock mcp run' '' 'let the command read .env files, change src and commit; --dev=false forbids that' \
			--ask 'paddock mcp run' '<text>' 'choose WHERE paddock asks its questions: auto (on a terminal), page (on the approval page) or never' \
			--ask-wait 'paddock mcp run' '<text>' 'refuse a connection if you have not answered in TIME; the default is 30s' \
			--net 'paddock mcp run' 'off allow full' 'set the network\'s MODE: off, allow (only listed hosts) or full' \
			--domain 'paddock mcp run' '<text>' 'allow connections to HOST[:PORT], to *.SUFFIX, or with * to any public host' \
			--request 'paddock mcp run' '<text>' 'allow a host only the requests that match \'METHODS URL\', as in \'GET https://HOST/v1/**\'' \
			--publish 'paddock mcp run' 'auto' 'make the command\'s server reachable at 127.0.0.1:PORT; auto does that for every port' \
			--forward 'paddock mcp run' '<text>' 'let the command reach your server at 127.0.0.1:PORT' \
			--ro 'paddock mcp run' '<files>' 'let the command read PATH' \
			--rw 'paddock mcp run' '<files>' 'let the command read and change PATH' \
			--hide 'paddock mcp run' '<files>' 'hide PATH and everything under it' \
			--home 'paddock mcp run' '<text>' 'use a private home directory called NAME, which is kept between runs' \
			--env 'paddock mcp run' '<text>' 'pass or set the variable NAME[=VALUE]; NAME* passes each one that begins so' \
			--secret 'paddock mcp run' '<text>' 'with NAME@HOST, let the command send the variable NAME to HOST without being able to read it' \
			--seccomp 'paddock mcp run' 'none basic strict' 'filter system calls with PRESET: none, basic (the default) or strict' \
			--gui 'paddock mcp run' '' 'let the command open windows, on Wayland or X11' \
			--optional 'paddock mcp run' 'audio_pipewire audio_pulse dbus_session gpu ld_so_cache ssh_agent userns' 'add an optional MODULE; `paddock status` lists them' \
			--mem 'paddock mcp run' '<text>' 'limit memory to SIZE, such as 512M' \
			--cpu 'paddock mcp run' '<text>' 'limit processor time to CORES, such as 0.5' \
			--pids 'paddock mcp run' '<text>' 'limit processes and threads to COUNT' \
			--timeout 'paddock mcp run' '<text>' 'end the run after TIME, such as 90 or 5m, with exit code 124' \
			--help 'paddock mcp run' '' 'show help' \
			-- 'the program' '' 'the command follows'
	case 'paddock mcp serve'
		set argument '<text>'
		set after_argument 'paddock mcp serve'
		set known \
			--root 'paddock mcp serve' '<directories>' 'serve the files under DIR' \
			--policy 'paddock mcp serve' '<files>' 'judge calls by FILE, in TOML or YAML' \
			--name 'paddock mcp serve' '<text>' 'call the server NAME in rules and in the audit' \
			--confirm-wait 'paddock mcp serve' '<text>' 'hold a call that needs approval for TIME, then tell the agent that it is pending' \
			--profile 'paddock mcp serve' '<profiles>' 'apply the profile NAME' \
			--dev 'paddock mcp serve' '' 'let the command read .env files, change src and commit; --dev=false forbids that' \
			--ask 'paddock mcp serve' '<text>' 'choose WHERE paddock asks its questions: auto (on a terminal), page (on the approval page) or never' \
			--ask-wait 'paddock mcp serve' '<text>' 'refuse a connection if you have not answered in TIME; the default is 30s' \
			--net 'paddock mcp serve' 'off allow full' 'set the network\'s MODE: off, allow (only listed hosts) or full' \
			--domain 'paddock mcp serve' '<text>' 'allow connections to HOST[:PORT], to *.SUFFIX, or with * to any public host' \
			--request 'paddock mcp serve' '<text>' 'allow a host only the requests that match \'METHODS URL\', as in \'GET https://HOST/v1/**\'' \
			--publish 'paddock mcp serve' 'auto' 'make the command\'s server reachable at 127.0.0.1:PORT; auto does that for every port' \
			--forward 'paddock mcp serve' '<text>' 'let the command reach your server at 127.0.0.1:PORT' \
			--ro 'paddock mcp serve' '<files>' 'let the command read PATH' \
			--rw 'paddock mcp serve' '<files>' 'let the command read and change PATH' \
			--hide 'paddock mcp serve' '<files>' 'hide PATH and everything under it' \
			--home 'paddock mcp serve' '<text>' 'use a private home directory called NAME, which is kept between runs' \
			--env 'paddock mcp serve' '<text>' 'pass or set the variable NAME[=VALUE]; NAME* passes each one that begins so' \
			--secret 'paddock mcp serve' '<text>' 'with NAME@HOST, let the command send the variable NAME to HOST without being able to read it' \
			--seccomp 'paddock mcp serve' 'none basic strict' 'filter system calls with PRESET: none, basic (the default) or strict' \
			--gui 'paddock mcp serve' '' 'let the command open windows, on Wayland or X11' \
			--optional 'paddock mcp serve' 'audio_pipewire audio_pulse dbus_session gpu ld_so_cache ssh_agent userns' 'add an optional MODULE; `paddock status` lists them' \
			--mem 'paddock mcp serve' '<text>' 'limit memory to SIZE, such as 512M' \
			--cpu 'paddock mcp serve' '<text>' 'limit processor time to CORES, such as 0.5' \
			--pids 'paddock mcp serve' '<text>' 'limit processes and threads to COUNT' \
			--timeout 'paddock mcp serve' '<text>' 'end the run after TIME, such as 90 or 5m, with exit code 124' \
			--help 'paddock mcp serve' '' 'show help'
	case 'paddock mcp ui'
		set argument '<text>'
		set after_argument 'paddock mcp ui'
		set known \
			--no-open 'paddock mcp ui' '' 'do not open a browser' \
			--help 'paddock mcp ui' '' 'show help'
	case 'paddock mcp uninstall'
		set argument '<files>'
		set after_argument 'paddock mcp uninstall'
		set known \
			--server 'paddock mcp uninstall' '<text>' 'change only the server with this NAME in the client\'s file' \
			--dry-run 'paddock mcp uninstall' '' 'show the change; start nothing and write nothing' \
			--json 'paddock mcp uninstall' '' 'print the report as JSON' \
			--help 'paddock mcp uninstall' '' 'show help'
	case 'paddock profile'
		set argument '<text>'
		set after_argument 'paddock profile'
		set known \
			create 'paddock profile create' '' 'keep flags under a name; the profile named default applies to every run' \
			delete 'paddock profile delete' '' 'delete one of your profiles' \
			list 'paddock profile list' '' 'list the built-in profiles and your own' \
			show 'paddock profile show' '' 'print a profile as TOML, with secrets masked' \
			--help 'paddock profile' '' 'show help'
	case 'paddock profile create'
		set argument '<text>'
		set after_argument 'paddock profile create'
		set known \
			--profile 'paddock profile create' '<profiles>' 'apply the profile NAME' \
			--dev 'paddock profile create' '' 'let the command read .env files, change src and commit; --dev=false forbids that' \
			--ask 'paddock profile create' '<text>' 'choose WHERE paddock asks its questions: auto (on a terminal), page (on the approval page) or never' \
			--ask-wait 'paddock profile create' '<text>' 'refuse a connection if you have not answered in TIME; the default is 30s' \
			--net 'paddock profile create' 'off allow full' 'set the network\'s MODE: off, allow (only listed hosts) or full' \
			--domain 'paddock profile create' '<text>' 'allow connections to HOST[:PORT], to *.SUFFIX, or with * to any public host' \
			--request 'paddock profile create' '<text>' 'allow a host only the requests that match \'METHODS URL\', as in \'GET https://HOST/v1/**\'' \
			--publish 'paddock profile create' 'auto' 'make the command\'s server reachable at 127.0.0.1:PORT; auto does that for every port' \
			--forward 'paddock profile create' '<text>' 'let the command reach your server at 127.0.0.1:PORT' \
			--ro 'paddock profile create' '<files>' 'let the command read PATH' \
			--rw 'paddock profile create' '<files>' 'let the command read and change PATH' \
			--hide 'paddock profile create' '<files>' 'hide PATH and everything under it' \
			--home 'paddock profile create' '<text>' 'use a private home directory called NAME, which is kept between runs' \
			--env 'paddock profile create' '<text>' 'pass or set the variable NAME[=VALUE]; NAME* passes each one that begins so' \
			--secret 'paddock profile create' '<text>' 'with NAME@HOST, let the command send the variable NAME to HOST without being able to read it' \
			--seccomp 'paddock profile create' 'none basic strict' 'filter system calls with PRESET: none, basic (the default) or strict' \
			--gui 'paddock profile create' '' 'let the command open windows, on Wayland or X11' \
			--optional 'paddock profile create' 'audio_pipewire audio_pulse dbus_session gpu ld_so_cache ssh_agent userns' 'add an optional MODULE; `paddock status` lists them' \
			--mem 'paddock profile create' '<text>' 'limit memory to SIZE, such as 512M' \
			--cpu 'paddock profile create' '<text>' 'limit processor time to CORES, such as 0.5' \
			--pids 'paddock profile create' '<text>' 'limit processes and threads to COUNT' \
			--timeout 'paddock profile create' '<text>' 'end the run after TIME, such as 90 or 5m, with exit code 124' \
			--help 'paddock profile create' '' 'show help'
	case 'paddock profile delete'
		set argument '<profiles>'
		set after_argument 'paddock profile delete'
		set known \
			--help 'paddock profile delete' '' 'show help'
	case 'paddock profile list'
		set argument '<text>'
		set after_argument 'paddock profile list'
		set known \
			--json 'paddock profile list' '' 'print the report as JSON' \
			--help 'paddock profile list' '' 'show help'
	case 'paddock profile show'
		set argument '<profiles>'
		set after_argument 'paddock profile show'
		set known \
			--json 'paddock profile show' '' 'print the report as JSON' \
			--help 'paddock profile show' '' 'show help'
	case 'paddock remove'
		set argument '<files>'
		set after_argument 'paddock remove'
		set known \
			--help 'paddock remove' '' 'show help'
	case 'paddock review'
		set argument '<text>'
		set after_argument 'paddock review'
		set known \
			apply 'paddock review apply' '' 'make those changes in the project' \
			discard 'paddock review discard' '' 'drop those changes' \
			show 'paddock review show' '' 'list those changes; with a PATH, list every one under it' \
			--help 'paddock review' '' 'show help'
	case 'paddock review apply'
		set argument '<text>'
		set after_argument 'paddock review apply'
		set known \
			--keep-mine 'paddock review apply' '' 'keep your version of each path that you changed meanwhile, and apply the rest' \
			--help 'paddock review apply' '' 'show help'
	case 'paddock review discard'
		set argument '<text>'
		set after_argument 'paddock review discard'
		set known \
			--help 'paddock review discard' '' 'show help'
	case 'paddock review show'
		set argument '<files>'
		set after_argument 'paddock review show'
		set known \
			--diff 'paddock review show' '' 'also show how the text of each file differs' \
			--json 'paddock review show' '' 'print the report as JSON' \
			--help 'paddock review show' '' 'show help'
	case 'paddock run'
		set argument '<programs>'
		set after_argument 'its arguments'
		set known \
			--profile 'paddock run' '<profiles>' 'apply the profile NAME' \
			--dev 'paddock run' '' 'let the command read .env files, change src and commit; --dev=false forbids that' \
			--ask 'paddock run' '<text>' 'choose WHERE paddock asks its questions: auto (on a terminal), page (on the approval page) or never' \
			--ask-wait 'paddock run' '<text>' 'refuse a connection if you have not answered in TIME; the default is 30s' \
			--net 'paddock run' 'off allow full' 'set the network\'s MODE: off, allow (only listed hosts) or full' \
			--domain 'paddock run' '<text>' 'allow connections to HOST[:PORT], to *.SUFFIX, or with * to any public host' \
			--request 'paddock run' '<text>' 'allow a host only the requests that match \'METHODS URL\', as in \'GET https://HOST/v1/**\'' \
			--publish 'paddock run' 'auto' 'make the command\'s server reachable at 127.0.0.1:PORT; auto does that for every port' \
			--forward 'paddock run' '<text>' 'let the command reach your server at 127.0.0.1:PORT' \
			--ro 'paddock run' '<files>' 'let the command read PATH' \
			--rw 'paddock run' '<files>' 'let the command read and change PATH' \
			--hide 'paddock run' '<files>' 'hide PATH and everything under it' \
			--home 'paddock run' '<text>' 'use a private home directory called NAME, which is kept between runs' \
			--env 'paddock run' '<text>' 'pass or set the variable NAME[=VALUE]; NAME* passes each one that begins so' \
			--secret 'paddock run' '<text>' 'with NAME@HOST, let the command send the variable NAME to HOST without being able to read it' \
			--seccomp 'paddock run' 'none basic strict' 'filter system calls with PRESET: none, basic (the default) or strict' \
			--gui 'paddock run' '' 'let the command open windows, on Wayland or X11' \
			--optional 'paddock run' 'audio_pipewire audio_pulse dbus_session gpu ld_so_cache ssh_agent userns' 'add an optional MODULE; `paddock status` lists them' \
			--mem 'paddock run' '<text>' 'limit memory to SIZE, such as 512M' \
			--cpu 'paddock run' '<text>' 'limit processor time to CORES, such as 0.5' \
			--pids 'paddock run' '<text>' 'limit processes and threads to COUNT' \
			--timeout 'paddock run' '<text>' 'end the run after TIME, such as 90 or 5m, with exit code 124' \
			--trust 'paddock run' '' 'agree to the grants in paddock.toml, for this run only' \
			--locked 'paddock run' '' 'refuse to run if the project differs from its paddock.lock' \
			--trace 'paddock run' '' 'report each path, host and system call that the command was refused' \
			--review 'paddock run' '' 'hold back the command\'s writes to the project, for you to apply or discard' \
			--dry-run 'paddock run' '' 'print the bwrap command, and change nothing' \
			--verbose 'paddock run' '' 'print the bwrap command, then run' \
			--quiet 'paddock run' '' 'print nothing but errors, and the files that were quarantined or kept' \
			--help 'paddock run' '' 'show help' \
			-- 'the program' '' 'the command follows'
	case 'paddock scan'
		set argument '<text>'
		set after_argument 'paddock scan'
		set known \
			secrets 'paddock scan secrets' '' 'find tokens, keys and passwords in files' \
			--json 'paddock scan' '' 'print the report as JSON' \
			--help 'paddock scan' '' 'show help'
	case 'paddock scan secrets'
		set argument '<files>'
		set after_argument 'paddock scan secrets'
		set known \
			--json 'paddock scan secrets' '' 'print the report as JSON' \
			--sarif 'paddock scan secrets' '' 'print the report as SARIF 2.1.0' \
			--accept 'paddock scan secrets' '<text>' 'leave the finding with this ID out, from now on' \
			--accepted 'paddock scan secrets' '<files>' 'keep the accepted ids in FILE, and not in the config directory' \
			--help 'paddock scan secrets' '' 'show help'
	case 'paddock set'
		set argument '<programs>'
		set after_argument 'its arguments'
		set known \
			--profile 'paddock set' '<profiles>' 'apply the profile NAME' \
			--dev 'paddock set' '' 'let the command read .env files, change src and commit; --dev=false forbids that' \
			--ask 'paddock set' '<text>' 'choose WHERE paddock asks its questions: auto (on a terminal), page (on the approval page) or never' \
			--ask-wait 'paddock set' '<text>' 'refuse a connection if you have not answered in TIME; the default is 30s' \
			--net 'paddock set' 'off allow full' 'set the network\'s MODE: off, allow (only listed hosts) or full' \
			--domain 'paddock set' '<text>' 'allow connections to HOST[:PORT], to *.SUFFIX, or with * to any public host' \
			--request 'paddock set' '<text>' 'allow a host only the requests that match \'METHODS URL\', as in \'GET https://HOST/v1/**\'' \
			--publish 'paddock set' 'auto' 'make the command\'s server reachable at 127.0.0.1:PORT; auto does that for every port' \
			--forward 'paddock set' '<text>' 'let the command reach your server at 127.0.0.1:PORT' \
			--ro 'paddock set' '<files>' 'let the command read PATH' \
			--rw 'paddock set' '<files>' 'let the command read and change PATH' \
			--hide 'paddock set' '<files>' 'hide PATH and everything under it' \
			--home 'paddock set' '<text>' 'use a private home directory called NAME, which is kept between runs' \
			--env 'paddock set' '<text>' 'pass or set the variable NAME[=VALUE]; NAME* passes each one that begins so' \
			--secret 'paddock set' '<text>' 'with NAME@HOST, let the command send the variable NAME to HOST without being able to read it' \
			--seccomp 'paddock set' 'none basic strict' 'filter system calls with PRESET: none, basic (the default) or strict' \
			--gui 'paddock set' '' 'let the command open windows, on Wayland or X11' \
			--optional 'paddock set' 'audio_pipewire audio_pulse dbus_session gpu ld_so_cache ssh_agent userns' 'add an optional MODULE; `paddock status` lists them' \
			--mem 'paddock set' '<text>' 'limit memory to SIZE, such as 512M' \
			--cpu 'paddock set' '<text>' 'limit processor time to CORES, such as 0.5' \
			--pids 'paddock set' '<text>' 'limit processes and threads to COUNT' \
			--timeout 'paddock set' '<text>' 'end the run after TIME, such as 90 or 5m, with exit code 124' \
			--help 'paddock set' '' 'show help' \
			-- 'the program' '' 'the command follows'
	case 'paddock status'
		set argument '<text>'
		set after_argument 'paddock status'
		set known \
			--json 'paddock status' '' 'print the report as JSON' \
			--help 'paddock status' '' 'show help'
	case 'paddock syscalls'
		set argument '<text>'
		set after_argument 'paddock syscalls'
		set known \
			--preset 'paddock syscalls' 'none basic strict' 'list this PRESET: none, basic or strict' \
			--json 'paddock syscalls' '' 'print the report as JSON' \
			--help 'paddock syscalls' '' 'show help'
	case 'paddock trust'
		set argument '<text>'
		set after_argument 'paddock trust'
		set known \
			--yes 'paddock trust' '' 'accept it without asking' \
			--revoke 'paddock trust' '' 'forget all that was trusted for this project' \
			--json 'paddock trust' '' 'print the report as JSON' \
			--help 'paddock trust' '' 'show help'
	case 'paddock unwrap'
		set argument '<programs>'
		set after_argument 'paddock unwrap'
		set known \
			--help 'paddock unwrap' '' 'show help'
	case 'paddock version'
		set argument '<text>'
		set after_argument 'paddock version'
		set known \
			--json 'paddock version' '' 'print the report as JSON' \
			--help 'paddock version' '' 'show help'
	case 'paddock wrap --'
		set argument '<text>'
		set after_argument 'paddock wrap --'
		set known \
			--profile 'paddock wrap --' '<profiles>' 'apply the profile NAME' \
			--dev 'paddock wrap --' '' 'let the command read .env files, change src and commit; --dev=false forbids that' \
			--ask 'paddock wrap --' '<text>' 'choose WHERE paddock asks its questions: auto (on a terminal), page (on the approval page) or never' \
			--ask-wait 'paddock wrap --' '<text>' 'refuse a connection if you have not answered in TIME; the default is 30s' \
			--net 'paddock wrap --' 'off allow full' 'set the network\'s MODE: off, allow (only listed hosts) or full' \
			--domain 'paddock wrap --' '<text>' 'allow connections to HOST[:PORT], to *.SUFFIX, or with * to any public host' \
			--request 'paddock wrap --' '<text>' 'allow a host only the requests that match \'METHODS URL\', as in \'GET https://HOST/v1/**\'' \
			--publish 'paddock wrap --' 'auto' 'make the command\'s server reachable at 127.0.0.1:PORT; auto does that for every port' \
			--forward 'paddock wrap --' '<text>' 'let the command reach your server at 127.0.0.1:PORT' \
			--ro 'paddock wrap --' '<files>' 'let the command read PATH' \
			--rw 'paddock wrap --' '<files>' 'let the command read and change PATH' \
			--hide 'paddock wrap --' '<files>' 'hide PATH and everything under it' \
			--home 'paddock wrap --' '<text>' 'use a private home directory called NAME, which is kept between runs' \
			--env 'paddock wrap --' '<text>' 'pass or set the variable NAME[=VALUE]; NAME* passes each one that begins so' \
			--secret 'paddock wrap --' '<text>' 'with NAME@HOST, let the command send the variable NAME to HOST without being able to read it' \
			--seccomp 'paddock wrap --' 'none basic strict' 'filter system calls with PRESET: none, basic (the default) or strict' \
			--gui 'paddock wrap --' '' 'let the command open windows, on Wayland or X11' \
			--optional 'paddock wrap --' 'audio_pipewire audio_pulse dbus_session gpu ld_so_cache ssh_agent userns' 'add an optional MODULE; `paddock status` lists them' \
			--mem 'paddock wrap --' '<text>' 'limit memory to SIZE, such as 512M' \
			--cpu 'paddock wrap --' '<text>' 'limit processor time to CORES, such as 0.5' \
			--pids 'paddock wrap --' '<text>' 'limit processes and threads to COUNT' \
			--timeout 'paddock wrap --' '<text>' 'end the run after TIME, such as 90 or 5m, with exit code 124' \
			--trust 'paddock wrap --' '' 'agree to the grants in paddock.toml, for this run only' \
			--locked 'paddock wrap --' '' 'refuse to run if the project differs from its paddock.lock' \
			--trace 'paddock wrap --' '' 'report each path, host and system call that the command was refused' \
			--review 'paddock wrap --' '' 'hold back the command\'s writes to the project, for you to apply or discard' \
			--dry-run 'paddock wrap --' '' 'print the bwrap command, and change nothing' \
			--verbose 'paddock wrap --' '' 'print the bwrap command, then run' \
			--quiet 'paddock wrap --' '' 'print nothing but errors, and the files that were quarantined or kept'
	case 'paddock wrap'
		set argument '<programs>'
		set after_argument 'paddock wrap'
		set known \
			--list 'paddock wrap' '' 'show what is wrapped, whether PATH reaches it, and the global installs' \
			--json 'paddock wrap' '' 'print the report as JSON' \
			--help 'paddock wrap' '' 'show help' \
			-- 'paddock wrap --' '' 'flags for each run follow'
	end
end

# Moves past one word. After a flag that takes a value, value says what it takes.
function __paddock_step --no-scope-shadowing
	if test -n "$value"
		set value ''
		return
	end
	set -l next $after_argument
	set -l parts (string split --max 1 -- = $argv[1])
	while set -q known[1]
		if test "$parts[1]" = $known[1]
			set next $known[2]
			set -q parts[2]; or set value $known[3]
			break
		end
		set -e known[1..4]
	end
	__paddock_place $next
end

function __paddock_values --argument-names value word
	switch $value
	case '<files>'
		# What fish offers to a command that it knows nothing about.
		complete --do-complete "__paddock_unknown $word"
	case '<directories>'
		__paddock_values '<files>' $word | string match -- '*/'
	case '<programs>'
		complete --do-complete "$word"
	case '<profiles>'
		command paddock profile list 2>/dev/null | string replace --regex ' +' \t
	case '<text>' ''
	case '*'
		string split ' ' $value
	end
end

function __paddock
	set -l argument; set -l after_argument; set -l known; set -l value ''
	set -l word (commandline --current-token --cut-at-cursor | string collect --allow-empty)
	set -l typed (commandline --current-process --cut-at-cursor --tokenize)
	__paddock_place paddock
	for each in $typed[2..]
		__paddock_step $each
	end
	if test -z "$value"; and string match --quiet -- '--*=*' $word
		set -l parts (string split --max 1 -- = $word)
		__paddock_step $parts[1]
		string join \n -- $parts[1]=(__paddock_values $value $parts[2])
		return
	end
	if test -z "$value"
		string match --quiet -- '-*' $word; or set value $argument
		while set -q known[1]
			if string match --quiet -- '-*' $word; or not string match --quiet -- '-*' $known[1]
				printf '%s\t%s\n' $known[1] $known[4]
			end
			set -e known[1..4]
		end
	end
	__paddock_values $value $word
end

complete --command paddock --no-files --arguments '(__paddock)'
