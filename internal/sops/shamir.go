package sops

// combineShares undoes Shamir's secret sharing as sops uses it for key groups.
// A share holds, for each byte of the secret, a polynomial's value over AES's
// field, and ends with the point where the polynomials were taken. Shares that
// do not belong together give nil or a key that decrypts nothing.
func combineShares(shares [][]byte) []byte {
	for _, share := range shares {
		if len(share) != keySize+1 {
			return nil
		}
	}
	secret := make([]byte, keySize)
	for i, share := range shares {
		// Lagrange's basis polynomial at zero. Subtraction in this field is xor.
		weight := byte(1)
		for j, other := range shares {
			if i != j {
				weight = multiply(weight, multiply(other[keySize], inverse(other[keySize]^share[keySize])))
			}
		}
		for at := range secret {
			secret[at] ^= multiply(share[at], weight)
		}
	}
	return secret
}

// multiply has no branch, so that its time says nothing of the key.
func multiply(a, b byte) byte {
	var product byte
	for range 8 {
		product ^= a * (b & 1)
		a = a<<1 ^ 0x1b*(a>>7)
		b >>= 1
	}
	return product
}

// inverse is a to the power 254, which is 2+4+...+128.
func inverse(a byte) byte {
	result := byte(1)
	for range 7 {
		a = multiply(a, a)
		result = multiply(result, a)
	}
	return result
}
