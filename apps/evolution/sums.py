"""Feedback, counted."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sums:
    calls: int = 0
    successes: int = 0
    ratings: int = 0
    rating_sum: int = 0
    low_ratings: int = 0
    bad: int = 0

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(**{name: count + getattr(other, name) for name, count in vars(self).items()})

    @classmethod
    def of(cls, success: bool | None, score: int | None) -> "Sums":
        is_low = score is not None and score < 3
        return cls(
            calls=int(success is not None),
            successes=int(success is True),
            ratings=int(score is not None),
            rating_sum=score or 0,
            low_ratings=int(is_low),
            bad=int(success is False or is_low),
        )

    @property
    def success_rate(self) -> float | None:
        return self.successes / self.calls if self.calls else None

    @property
    def mean_rating(self) -> float | None:
        return self.rating_sum / self.ratings if self.ratings else None

    @property
    def observations(self) -> int:
        """A complaint may come without its call."""
        return max(self.calls, self.bad)

    @property
    def bad_share(self) -> float | None:
        return self.bad / self.observations if self.observations else None
