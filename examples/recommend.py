"""Recommends films from ratings. NumPy hands the heavy steps to its BLAS library's threads."""

import json
import random
from collections import Counter

import numpy as np
from numpy.typing import NDArray

USERS, FILMS, RATINGS, TASTES = 3000, 2000, 250_000, 400

Matrix = NDArray[np.float64]


def download_ratings() -> list[str]:
    chance = random.Random(1)
    return [
        f"{chance.randrange(USERS)},{int(FILMS * chance.random() ** 2)},{chance.randint(1, 5)}"
        for _ in range(RATINGS)
    ]


def parse_ratings(lines: list[str]) -> Matrix:
    ratings = np.zeros((USERS, FILMS))
    for line in lines:
        user, film, stars = map(int, line.split(","))
        ratings[user, film] = stars
    return ratings


def least_squares(known: Matrix, ratings: Matrix) -> Matrix:
    gram = known.T @ known + np.eye(TASTES)
    targets = ratings @ known
    return np.linalg.solve(gram, targets.T).T


def train(ratings: Matrix) -> tuple[Matrix, Matrix]:
    films = np.random.default_rng(1).random((FILMS, TASTES))
    for _ in range(4):
        users = least_squares(films, ratings)
        films = least_squares(users, ratings.T)
    return users, films


def similar_users(ratings: Matrix) -> list[int]:
    directions = ratings / np.linalg.norm(ratings, axis=1, keepdims=True)
    similarity = directions @ directions.T
    np.fill_diagonal(similarity, 0)
    return list(map(int, similarity.argmax(axis=1)))


def recommend(users: Matrix, films: Matrix, ratings: Matrix) -> list[list[int]]:
    scores = users @ films.T
    scores[ratings > 0] = 0
    return [list(map(int, np.argpartition(-row, 20)[:20])) for row in scores]


def write_report(picks: list[list[int]], neighbours: list[int]) -> str:
    popular = Counter(film for films in picks for film in films).most_common(10)
    pages = [{"films": films, "similar": other} for films, other in zip(picks, neighbours)]
    return json.dumps({"popular": popular, "users": pages}, indent=2)


def main() -> None:
    ratings = parse_ratings(download_ratings())
    users, films = train(ratings)
    report = write_report(recommend(users, films, ratings), similar_users(ratings))
    print(f"{USERS} users, {FILMS} films, {len(report)} bytes of recommendations")


if __name__ == "__main__":
    main()
