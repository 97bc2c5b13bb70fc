"""What the neural response keeps of binary strings, exactly, and of 16S genes, by estimate."""

from pathlib import Path

from Bio import SeqIO

from seqkernel import entropy

sticky = [[0.9, 0.1], [0.1, 0.9]]
for name, markov in (("uniform", None), ("sticky chain", sticky)):
    print(f"{name}: length, then bits of the input, the response and its signs")
    for layer in entropy.exact("ab", 8, markov=markov).layers:
        figures = layer.input_bits, layer.response_bits, layer.orthant_bits
        print(layer.shape[0], *(f"{bits:.6f}" for bits in figures))

genes = list(SeqIO.parse(Path(__file__).parents[1] / "data/16s.fa", "fasta"))
found = entropy.estimate(genes, window=6, patches=(2, 4))
low, high = found.layers[-1].intervals["orthant_bits"]
print(f"16S genes: {found.settings}")
print(
    f"signs keep {found.orthant_bits:.2f} ({low:.2f} to {high:.2f}) of {found.input_bits:.2f} bits"
)

templates, layer = found.fewest_templates(0.9)
print(f"{len(templates)} templates keep {layer.orthant_bits:.2f} bits:", *templates)
entropy.plot(found).savefig("entropy.png")
