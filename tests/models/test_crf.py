import itertools

import torch

from syncap.models.crf import TripleCrf

TRIPLES = torch.tensor(list(itertools.product(range(3), range(4), range(5))))


def random_crf():
    torch.manual_seed(0)
    crf = TripleCrf([3, 4, 5], 6).requires_grad_(False)
    for value in crf.parameters():
        value.normal_()
    return crf, torch.rand(7, 6)


def enumerated(crf, z):
    """Eq. 2, term by term: (clips, triples)."""
    subject, predicate, object_ = crf.unary(z)
    energies = [
        subject[:, s]
        + predicate[:, p]
        + object_[:, o]
        + crf.subject_predicate[s, p, 0]
        + crf.subject_object[s, 0, o]
        + crf.predicate_object[0, p, o]
        for s, p, o in TRIPLES
    ]
    return torch.stack(energies, 1)


def test_the_energy_and_the_partition_function_equal_enumeration():
    crf, z = random_crf()
    table = enumerated(crf, z)
    torch.testing.assert_close(crf.energy(z, torch.full((len(TRIPLES),), 2), TRIPLES), table[2])
    torch.testing.assert_close(crf.log_partition(z), (-table).logsumexp(1))


def test_decoding_finds_the_best_triple_of_named_candidates():
    crf, z = random_crf()
    named = (TRIPLES > 0).all(1)
    assert torch.equal(crf.decode(z), TRIPLES[named][enumerated(crf, z)[:, named].argmin(1)])


def test_pairwise_terms_supply_a_role_that_the_evidence_leaves_open():
    triples = torch.tensor([[1, 1, 1]] * 4 + [[1, 2, 2]] * 3 + [[1, 3, 2]] * 3)
    crf, z = TripleCrf([2, 4, 3], 1), torch.ones(1, 1)
    crf.fit(z, torch.zeros(10, dtype=torch.long), triples, 1.0)
    # Role by role, the object would be 2, which never follows the likeliest predicate.
    assert crf.decode(z).tolist() == [[1, 1, 1]]
