/-! ## Fractions -/

def product : List E → E
  | [] => .num 1
  | e :: rest => e.mul (product rest)

def E.factors : E → List E
  | mul a b => a.factors ++ b.factors
  | pow a n => (List.replicate n a.factors).flatten
  | e => bif e == num 1 then [] else [e]

theorem product_append (a b) :
    (product (a ++ b)).eval p ρ = (product a).eval p ρ * (product b).eval p ρ := by
  induction a <;> simp [product, E.eval, Semiring.one_mul, Semiring.mul_assoc, *]

theorem product_replicate (l n) :
    (product (List.replicate n l).flatten).eval p ρ = (product l).eval p ρ ^ n := by
  induction n <;> simp [List.replicate_succ, product_append, product, E.eval, Semiring.pow_zero,
    Semiring.pow_succ, CommSemiring.mul_comm, *]

theorem product_perm {a b} (h : List.Perm a b) : (product a).eval p ρ = (product b).eval p ρ := by
  induction h <;> simp only [product, E.eval, CommSemiring.mul_left_comm, *]

theorem E.eval_factors (e : E) : (product e.factors).eval p ρ = e.eval p ρ := by
  fun_induction factors e
  · simp only [product_append, eval, *]
  · simp only [product_replicate, eval, *]
  · rename_i one; rw [eq_of_beq one]; rfl
  · exact Semiring.mul_one _

/-- The factors that take each of two products to their least common multiple. -/
def cofactors : List E → List E → List E × List E
  | [], b => (b, [])
  | e :: a, b =>
    bif b.contains e then cofactors a (b.erase e) else ((cofactors a b).1, e :: (cofactors a b).2)

theorem cofactors_spec (a b) (h : (product b).eval p ρ ≠ 0) :
    (product (cofactors a b).1).eval p ρ ≠ 0 ∧ (product a).eval p ρ *
      (product (cofactors a b).1).eval p ρ
      = (product b).eval p ρ * (product (cofactors a b).2).eval p ρ := by
  induction a generalizing b with
  | nil => exact ⟨h, CommSemiring.mul_comm ..⟩
  | cons e a ih =>
    unfold cofactors
    cases has : b.contains e
    · have := ih b h; clear ih has; simp only [cond, product, E.eval]; grind only
    · rw [product_perm (List.perm_cons_erase (List.contains_iff_mem.mp has))] at h ⊢
      have := ih (b.erase e) fun z => h (by simp only [product, E.eval, z, Semiring.mul_zero])
      clear ih has h; simp only [cond, product, E.eval]; grind only

def crossed (f : E → E → E) (a b : E × List E) : E × List E :=
  let c := cofactors a.2 b.2
  (f (a.1.mul (product c.1)) (b.1.mul (product c.2)), a.2 ++ c.1)

def E.divisors : E → List E
  | neg a | over a _ | pow a _ => a.divisors
  | add a b | sub a b | mul a b => a.divisors ++ b.divisors
  | div a b => b :: (a.divisors ++ b.divisors)
  | _ => []

/-- A numerator, and the factors of a denominator. -/
def E.frac (e : E) : E × List E :=
  bif e.divisors.isEmpty then (e, []) else match e with
  | neg a => (neg a.frac.1, a.frac.2)
  | over a n => (over a.frac.1 n, a.frac.2)
  | pow a n => (pow a.frac.1 n, (List.replicate n a.frac.2).flatten)
  | add a b => crossed add a.frac b.frac
  | sub a b => crossed sub a.frac b.frac
  | mul a b => (mul a.frac.1 b.frac.1, a.frac.2 ++ b.frac.2)
  | div a b => (mul a.frac.1 (product b.frac.2), a.frac.2 ++ b.frac.1.factors)
  | e => (e, [])

theorem E.eval_frac (e : E) (h : ∀ d ∈ e.divisors, d.eval p ρ ≠ 0) :
    (product e.frac.2).eval p ρ ≠ 0 ∧
      e.frac.1.eval p ρ = e.eval p ρ * (product e.frac.2).eval p ρ := by
  have whole (x : M.R) : (1 : M.R) ≠ 0 ∧ x = x * 1 :=
    ⟨Field.zero_ne_one.symm, (Semiring.mul_one _).symm⟩
  induction e <;> unfold frac <;> cases (divisors _).isEmpty <;> try exact whole _
  all_goals clear whole; simp only [cond, crossed, eval, product_append, eval_factors]
  case neg.false a ha => exact ⟨(ha h).1, by simp only [(ha h).2, Ring.neg_mul]⟩
  case over.false a n ha => exact ⟨(ha h).1, by simp only [(ha h).2, Field.div_mul]⟩
  case pow.false a n ha =>
    rw [product_replicate, (ha h).2]
    exact ⟨fun e => (ha h).1 (Field.of_pow_eq_zero _ _ e), CommSemiring.mul_pow ..⟩
  case add.false a b ha hb | sub.false a b ha hb | mul.false a b ha hb =>
    have ⟨a₁, a₂⟩ := ha (List.forall_mem_append.mp h).1
    have ⟨b₁, b₂⟩ := hb (List.forall_mem_append.mp h).2
    have := cofactors_spec a.frac.2 _ b₁
    rw [a₂, b₂]; clear ha hb h a₂ b₂; grind only
  case div.false a b ha hb =>
    have ⟨b₀, h⟩ := List.forall_mem_cons.mp h
    have ⟨a₁, a₂⟩ := ha (List.forall_mem_append.mp h).1
    have ⟨b₁, b₂⟩ := hb (List.forall_mem_append.mp h).2
    rw [a₂, b₂]; clear ha hb h a₂ b₂; grind only

/-- From a fact about `m * (a - b)`, and `m > 0`, the same about `a - b`. The last premise shows
that no denominator is zero. -/
theorem cancel (plan : Plan) (x : Holds p f) (y : Holds p g) (z : Holds p h) {a b : E}
    (ok : let gap := f.difference.sub (g.difference.mul (a.sub b))
      (f.sign.implies s && g.sign.implies .gt && gap.divisors.all (F.known h.conjuncts .ne)
        && plan.clears gap.frac.1) = true := by decide +kernel) : Holds p (.cmp s a b) := by
  intro ρ v
  simp only [Bool.and_eq_true, List.all_eq_true] at ok
  have ⟨⟨⟨sign, positive⟩, defined⟩, clears⟩ := ok
  have ⟨den, num⟩ := E.eval_frac _ fun d hd => F.of_known (F.at_conjuncts (z ρ v)) (defined d hd)
  rw [Plan.sound clears v] at num
  have fact := Sign.weaken (F.signed (x ρ v)) sign
  rw [AddCommGroup.sub_eq_zero_iff.mp ((Field.of_mul_eq_zero num.symm).resolve_right den)] at fact
  have positive : (0 : M.R) < _ := Sign.weaken (F.signed (y ρ v)) positive
  have scaled := Sign.holds_mul (s := .gt) (Field.IsOrdered.inv_pos_iff.mpr positive) fact
  rw [E.eval, ← Semiring.mul_assoc, Field.inv_mul_cancel (Preorder.ne_of_gt positive),
    Semiring.one_mul] at scaled
  cases s <;> exact Sign.compares_iff.mpr scaled
