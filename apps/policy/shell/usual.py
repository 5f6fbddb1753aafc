"""The classes of the usual test, lint, type-check and build commands."""


def _each(prefixes: tuple[str, ...], commands: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(prefix + command for prefix in prefixes for command in commands)


USUAL: dict[str, tuple[str, ...]] = {
    "Python": (
        *_each(
            ("", "python -m ", "uv run ", "poetry run ", ".venv/bin/"),
            ("pytest", "ruff check", "ruff format", "mypy"),
        ),
        *_each(("uv run ", ".venv/bin/"), ("python -m pytest",)),
        *("python -m unittest", "python manage.py test", "python manage.py check"),
        *("black", "isort", "flake8", "pylint", "pyright"),
        "source .venv/bin/activate",
    ),
    "JavaScript": (
        *_each(("npm ", "pnpm ", "yarn "), ("test", "run test", "run lint", "run build")),
        *_each(("pnpm ", "yarn "), ("lint", "build", "typecheck")),
        "npm run typecheck",
        *_each(("", "npx "), ("tsc", "eslint", "prettier", "jest", "vitest")),
    ),
    "Rust": _each(("cargo ",), ("test", "check", "clippy", "fmt", "build")),
    "Go": (*_each(("go ",), ("test", "vet", "fmt", "build")), "gofmt", "golangci-lint run"),
    "Java": (
        *_each(("mvn ", "./mvnw "), ("test", "compile", "verify", "package")),
        *_each(("gradle ", "./gradlew "), ("test", "check", "build")),
    ),
    "Make": ("make", *_each(("make ",), ("test", "check", "lint", "build"))),
}
