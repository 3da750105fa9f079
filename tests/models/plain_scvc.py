"""SCVC's equations as the paper writes them: one sentence, one step and one pass at a time.

It borrows a network's weights and none of its code.
"""

import torch

from syncap.models.interface import END, PAD, START, UNKNOWN


def normalised(x):
    return (x - x.mean(-1, keepdim=True)) / (x.var(-1, correction=0, keepdim=True) + 1e-5).sqrt()


def affine(layer, x):
    return x @ layer.weight.T + (0 if layer.bias is None else layer.bias)


def lstm(weights, inputs):
    h = c = inputs.new_zeros(weights.hidden_size)
    states = []
    for x in inputs:
        gates = weights.weight_ih_l0 @ x + weights.weight_hh_l0 @ h
        i, f, g, o = (gates + weights.bias_ih_l0 + weights.bias_hh_l0).chunk(4)
        c = f.sigmoid() * c + i.sigmoid() * g.tanh()
        h = o.sigmoid() * c.tanh()
        states.append(h)
    return torch.stack(states)


def syntax_states(network, sentences, row):
    encoder, spelling, words = network.syntax_encoder, sentences.spelling, []
    for kind in spelling.types[row, : sentences.lengths[row]]:
        if network.design.characters:  # Eq. 1
            characters = spelling.characters[kind, : spelling.lengths[kind]]
            embedded = encoder.features.embedding.weight[characters]
            words.append(normalised(lstm(encoder.features.lstm, embedded).mean(0)))
        else:
            words.append(normalised(encoder.features.weight[spelling.words[kind]]))
    return normalised(lstm(encoder.lstm, torch.stack([*words, encoder.end[0]])))  # Eq. 2


def video_states(network, batch, row):
    states = []
    for name, encoder in zip(network.design.streams, network.video_encoders, strict=True):
        values, length = (part[batch.clips[row]] for part in batch.streams[name])
        frames = affine(encoder.projection.linear, normalised(values[:length]))
        states.append(normalised(lstm(encoder.lstm, frames)))
    return torch.cat(states)


def cln(modulation, which, x, a):
    """Eq. 5."""

    def mlp(n):
        first, count = modulation.hidden, len(modulation.weight)
        hidden = (first.weight.chunk(count)[n] @ a + first.bias.chunk(count)[n]).relu()
        return hidden @ modulation.weight[n] + modulation.bias[n, 0]

    return mlp(2 * which) * normalised(x) + mlp(2 * which + 1)


def layer_step(layer, x, memory, h, c, t):
    """Eq. 3 or 6, as Eq. 4 spells it out."""
    att = layer.attention
    scores = (affine(att.query, h) + affine(att.key, memory)).tanh() @ att.score
    a = (scores - layer.alignment * (torch.arange(len(memory)) - t).abs()).softmax(0) @ memory
    w_i = torch.cat([layer.from_input.weight, layer.from_summary.weight], 1)
    recurrent, fed = layer.from_hidden.weight @ h, w_i @ torch.cat([x, a])
    if layer.modulated:
        gates = cln(layer.gate_modulation, 0, recurrent, a) + cln(layer.gate_modulation, 1, fed, a)
    else:
        gates = recurrent + fed + layer.from_input.bias
    f, i, o, g = gates.chunk(4)
    c = f.sigmoid() * c + i.sigmoid() * g.tanh()
    return o.sigmoid() * (cln(layer.cell_modulation, 0, c, a) if layer.modulated else c).tanh(), c


def decode(network, syntax, meaning, words=None):
    """H^syn and each step's logits, reading `words` or else the decoder's own likeliest."""
    layers = [(network.syn, syntax), (network.sem, meaning)]
    states = {layer: (syntax.new_zeros(layer.width),) * 2 for layer, _ in layers}
    word, h_syn, logits = START, [], []
    for t in range(len(syntax)):
        x = network.embedding.weight[word]
        for layer, memory in layers[::-1] if network.design.semantics_first else layers:
            states[layer] = layer_step(layer, x, memory, *states[layer], t)
            x = states[layer][0]
        h_syn.append(states[network.syn][0])
        logits.append(affine(network.output, x))
        word = [*words, END][t] if words else UNKNOWN + 1 + logits[-1][UNKNOWN + 1 :].argmax()
    return torch.stack(h_syn), torch.stack(logits)


def negative_log_likelihood(logits, ids):
    return -logits.log_softmax(1)[range(len(logits)), [*ids, END]].sum()


def syntactic_loss(network, h_syn, parse):
    """Eq. 7, and the like terms of Eq. 9 and 10."""
    decoder, parse = network.syntax_decoder, parse[parse != PAD].tolist()
    keys, values = affine(decoder.keys_and_values, h_syn).chunk(2, 1)
    logits = [
        affine(decoder.output, (h + (keys @ h / len(h) ** 0.5).softmax(0) @ values).tanh())
        for h in lstm(decoder.lstm, decoder.embedding.weight[[START, *parse]])
    ]
    return negative_log_likelihood(torch.stack(logits), parse)


def losses(network, batch):
    """Eq. 11's terms."""
    design, terms = network.design, {}
    passes = {"vc": batch.captions}
    if design.sentence_loss:
        passes |= {"cc": batch.captions, "ee": batch.exemplars}
    if design.exemplar_loss:
        passes |= {"ve": batch.exemplars}
    for row in range(len(batch.clips)):
        for name, sentences in passes.items():
            words = sentences.words[row, : sentences.lengths[row]].tolist()
            if name[0] == "v":
                meaning = video_states(network, batch, row)
            else:
                encoder = network.sentence_encoder
                meaning = normalised(affine(encoder.linear, encoder.vectors[words]))
            syntax = syntax_states(network, sentences, row)
            h_syn, logits = decode(network, syntax, meaning, None if name == "ve" else words)
            loss = syntactic_loss(network, h_syn, sentences.syntax[row])
            terms.setdefault(f"syn_{name}", []).append(loss)
            if name != "ve":  # Eq. 8 and 9
                terms.setdefault(f"sem_{name}", []).append(negative_log_likelihood(logits, words))
    return {name: torch.stack(values).mean() for name, values in terms.items()}
