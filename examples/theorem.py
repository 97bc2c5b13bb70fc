"""Theorem 4.1 checked exactly, and what becomes of it with fewer layers."""

from collections import Counter

from seqkernel import verify_theorem

print("length  classes  holds  least 1 - K")
for length in range(3, 9):
    report = verify_theorem("ab", length, certify=True)
    print(f"{length:6}  {report.classes:7}  {report.holds!s:5}  {report.min_gap:.4e}")

print("Without the exception:", verify_theorem("ab", 7, checkerboard=False).merged)

shallow = verify_theorem("ab", 8, patches=[1, 2, 4])
print(f"Patches 1, 2, 4 leave {shallow.classes} classes, and confuse", shallow.merged[0])
print("Equal pairs:", dict(Counter(reason for *_, reason in shallow.graph().edges(data="reason"))))

images = verify_theorem("01", (3, 3))
print(f"{images.strings} images fall into {images.classes} classes")
