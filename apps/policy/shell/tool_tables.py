"""How the command lines of common tools are laid out."""

import re

_NODE = "run run-script config cache workspace workspaces global"
_DOCKER = "compose container image volume network system buildx builder context"
_PLAIN = """pip pipx ruff pre-commit manage.py django-admin coverage rustup apt apt-get dnf yum apk
    brew systemctl service terraform tofu pulumi dotnet swift gem composer mix flutter dart next
    vite prisma playwright alembic rails golangci-lint svn hg biome redis-cli"""

# Programs with subcommands, each with the subcommands that have subcommands of their own.
SUBCOMMANDS = {
    **dict.fromkeys(_PLAIN.split(), ""),
    **dict.fromkeys(["npm", "pnpm", "yarn", "bun"], _NODE),
    **dict.fromkeys(["docker", "podman", "docker-compose"], _DOCKER),
    **dict.fromkeys(["poetry", "pdm", "pipenv", "hatch", "bundle"], "env self cache"),
    **dict.fromkeys(["conda", "mamba", "micromamba"], "env"),
    "uv": "pip tool python cache self",
    "cargo": "nextest",
    "go": "mod tool work",
    "deno": "task",
    "gh": "pr issue repo run release workflow auth secret variable gist label search cache",
    "glab": "mr issue repo ci release auth",
    "kubectl": "config rollout",
    "helm": "repo",
    "terraform": "state workspace",
    "aws": "s3 s3api ec2 iam sts lambda logs rds ecs ecr eks dynamodb cloudformation ssm",
    "gcloud": "auth config compute instances storage run services projects sql iam",
    "az": "account group vm storage webapp",
    "wishub": "approvals runs hook audit",
}
# Programs that take a list of targets, each with the flags whose value is no target.
TARGETS = {
    **dict.fromkeys(["make", "gmake"], "-C -f --directory --file"),
    **dict.fromkeys(["mvn", "mvnw"], "-pl -f -T"),
    **dict.fromkeys(["gradle", "gradlew"], "--tests -x -p"),
    **dict.fromkeys(["just", "rake", "task"], ""),
}
_UV = """-q --quiet --frozen --locked --no-sync --offline --all-extras --no-project --isolated
    --dev --no-dev --active -p= --python= --extra= --group= --package= --with= --from= --project=
    --directory= --env-file= -m --module"""
_NPX = "-yq -p= --yes --no --no-install --quiet --package="
# Commands that run the rest of their line, each with its flags.
RUNNERS = {
    **dict.fromkeys(["uv run", "uv tool run", "uvx"], _UV),
    **dict.fromkeys(["npx", "bunx", "npm exec", "pnpm exec", "pnpm dlx", "yarn dlx"], _NPX),
    **dict.fromkeys(["poetry run", "pdm run", "pipenv run", "hatch run", "pipx run"], "-q"),
    **dict.fromkeys(["conda run", "mamba run", "micromamba run"], "-np= --name= --prefix="),
    **dict.fromkeys(["bundle exec", "yarn exec"], ""),
}
# These take no value and change nothing that matters, so the class leaves them out.
QUIET_FLAGS = ("-q", "--quiet", "--silent", "--frozen", "--locked", "--offline", "--no-sync")
QUIET_RUNNER_FLAGS = (*QUIET_FLAGS, "--no-install", "--all-extras", "--extra", "--group", "--dev")

_NPM = "--script-shell --node-options --userconfig --globalconfig -g --global --force"
_MAKE = "-f -E -I -e --file --makefile --eval --include-dir --environment-overrides"
_GRADLE = "-I -b -c --init-script --build-file --settings-file -Dorg.gradle.jvmargs"
_MAVEN = (
    "-f -s --file --settings -DargLine -Djvm -Dmaven.ext.class.path -Dmaven.compiler.executable"
)
# Flags that bring in other code, or destroy more. They become part of the class.
HARSH_FLAGS = {
    **dict.fromkeys(["npm", "pnpm", "yarn", "bun"], _NPM),
    **dict.fromkeys(["make", "gmake"], _MAKE),
    **dict.fromkeys(["gradle", "gradlew"], _GRADLE),
    **dict.fromkeys(["mvn", "mvnw"], _MAVEN),
    **dict.fromkeys(["docker", "podman"], "--privileged --volumes --force"),
    **dict.fromkeys(["terraform", "tofu"], "-destroy -auto-approve"),
    "pytest": "--basetemp --override-ini --pastebin --tx -o",
    "mypy": "--install-types --python-executable",
    "pylint": "--init-hook --load-plugins",
    "cargo": "--config -Z",
    "go": "-exec -toolexec -vettool -ldflags -gccgoflags",
    "manage.py": "--testrunner --pythonpath",
    "rsync": "--delete --delete-after --delete-before --remove-source-files -e --rsh",
    "tar": "-I --to-command --checkpoint-action --use-compress-program --remove-files",
    "gh": "-X --method -f -F --field --raw-field --input --admin",
    "kubectl": "--all --force",
    "aws": "--recursive --delete --force",
}
# Common flags that only look like a cluster or an abbreviation of a harsh one.
MILD_FLAGS = ("-DskipTests", "-Dtest", "-DfailIfNoTests", "-fae", "-ff")

# Without flags, these only list what is installed.
LISTINGS = ("pip list", "pip show", "pip freeze", "npm ls", "npm list")
VERB = re.compile(
    r"(?:--(?!rm$))?(?:[a-z]+[:-])*(?:delete|remove|rm|destroy|drop|purge|wipe|erase|truncate"
    r"|terminate|kill|stop|reset|prune|flush|uninstall|revoke|rollback|deploy|publish)(?:[:-][a-z]+)*"
)

ONLINE = re.compile(
    r"(?:scp|sftp|rsync|nc|ncat|netcat|socat|telnet|ftp|ping|dig|nslookup|http|https|xh|aria2c|gh"
    r"|glab|aws|gcloud|az|kubectl|helm|terraform|tofu|pulumi|twine|mail|sendmail)(?: |$)"
    r"|(?:pipx?|uv|poetry|pdm|npm|pnpm|yarn|bun|cargo|go|gem|docker|podman|apt(?:-get)?|brew|mvnw?)"
    r" (?:\S+ )*?(?:install|i|ci|add|get|sync|update|upgrade|publish|deploy|push|pull|login)(?: |$)"
)

_VERSIONED = """python node ruby perl php java javac gcc g++ clang rustc cargo go npm pnpm yarn bun
    deno npx pip uv poetry git make cmake docker pytest ruff mypy tsc bash zsh curl wget gh psql
    sqlite3 sed awk rg sort find tar"""
VERSIONED = frozenset(_VERSIONED.split())
VERSION_FLAGS = {
    **dict.fromkeys(["node", "npm", "pnpm", "yarn", "ruby", "perl", "php"], "-v"),
    **dict.fromkeys(["python", "pip", "cargo", "rustc"], "-V"),
    **dict.fromkeys(["java", "javac"], "-version"),
    **dict.fromkeys(["go", "git"], "version"),
}
