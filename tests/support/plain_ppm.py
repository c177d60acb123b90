"""PPM in plain count tables, slow and easy to check by eye. The compiled one must agree with it."""

from collections import Counter, defaultdict

END = "end"


class PlainPPM:
    def __init__(self, escape="C", order=None, update_exclusion=False, interpolated=True, exclusion=True):
        self.escape, self.order, self.update_exclusion = escape, order, update_exclusion
        self.interpolated, self.exclusion = interpolated, exclusion
        self.full, self.excluded = defaultdict(Counter), defaultdict(Counter)
        self.history = ()

    def suffix(self, length):
        return self.history[len(self.history) - length :]

    def learn(self, symbol):
        new = True
        for length in range(len(self.history), -1, -1):
            context = self.suffix(length)
            if new:
                self.excluded[context][symbol] += 1
                new = symbol not in self.full[context]
            self.full[context][symbol] += 1
        self.history += (symbol,)

    def end(self):
        self.learn(END)
        self.history = ()

    def predict(self, alphabet):
        known = [n for n in range(1, len(self.history) + 1) if self.full.get(self.suffix(n))]
        longest = max(known, default=0)
        if self.order is None:
            start = min((n for n in known if len(self.full[self.suffix(n)]) == 1), default=longest)
        else:
            start = min(longest, self.order)
        score, carry, above = dict.fromkeys(alphabet, 0.0), 1.0, {}
        for length in range(start, -1, -1):
            table = self.full if not self.update_exclusion or length == start < longest else self.excluded
            counts = {s: n for s, n in table[self.suffix(length)].items() if s in score}
            kinds, once = len(counts), sum(n == 1 for n in counts.values())
            adjusted = {s: n - {"B": 1, "D": 0.5}.get(self.escape, 0) for s, n in counts.items()}
            escape = {"A": 1, "B": kinds, "C": kinds, "D": kinds / 2, "X": once + 1}[self.escape]
            total = sum(a for s, a in adjusted.items() if not (self.exclusion and s in above))
            if total:
                for s, a in adjusted.items():
                    if self.interpolated or s not in above:
                        score[s] += carry * a / (total + escape)
                carry *= escape / (total + escape)
            above = counts
        base = carry / (len(score) + 1 - len(above) if self.exclusion else len(score))
        scores = [p + base if self.interpolated or p == 0 else p for p in score.values()]
        return [p / sum(scores) for p in scores]
