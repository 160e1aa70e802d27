/-! ## Identities -/

variable {p : Point M} {ρ : Env}

/-- Two terms with one value everywhere. -/
structure Equation where
  (lhs rhs : E)
  ok {M : Model} {p : Point M} {ρ} : p.Valid ρ → lhs.eval p ρ = rhs.eval p ρ

/-- The arithmetic of a term, with `atom` for the rest. Its variables are numbered from `first`. -/
def E.arith (first : Nat) (atom : E → Arith) (e : E) : Arith :=
  e.rec (fun i => .var (first.add i)) .num (fun _ => .neg) (fun _ n a => .pow a n)
    (fun _ n a => .over a n) (fun _ _ => .add) (fun _ _ => .sub) (fun _ _ => .mul)
    (fun _ b a _ => .mul a (atom (div (num 1) b))) (fun k a b _ _ => atom (fn k a b))
    (fun i a _ => atom (sum i a)) fun l => atom (leaf l)

/-- `a` has the value of `e`, unless its denominator is 0, which marks a missing atom. -/
def Arith.Means (v : Nat → M.R) (p : Point M) (ρ) (a : Arith) (e : E) :=
  a.den ≠ 0 → a.eval v = e.eval p ρ

theorem E.arith_means {v first} {atom : E → Arith} (var : ∀ i, v (first + i) = p.var i)
    (rest : ∀ e, (atom e).Means v p ρ e) (e : E) : (e.arith first atom).Means v p ρ e := by
  induction e with intro h
  | var i => exact var i
  | num => rfl
  | neg a ha => exact congrArg (-·) (ha h)
  | over a n ha => exact congrArg (· / _) (ha (Nat.mul_ne_zero_iff.mp h).1)
  | pow a n ha =>
    cases n
    · exact (Semiring.pow_zero _).trans (Semiring.pow_zero _).symm
    · exact congrArg (· ^ _) (ha (Nat.mul_ne_zero_iff.mp h).2)
  | add a b ha hb | sub a b ha hb =>
    have ⟨h₁, h₂⟩ := _root_.not_or.mp (mt Nat.lcm_eq_zero_iff.mpr h)
    simp only [eval, ← ha h₁, ← hb h₂]; rfl
  | mul a b ha hb =>
    have ⟨h₁, h₂⟩ := Nat.mul_ne_zero_iff.mp h
    simp only [eval, ← ha h₁, ← hb h₂]; rfl
  | div a b ha _ =>
    have ⟨h₁, h₂⟩ := Nat.mul_ne_zero_iff.mp h
    show (a.arith first atom).eval v * (atom _).eval v = _
    simp only [ha h₁, rest _ h₂, eval, Field.div_eq_mul_inv, Semiring.one_mul]
  | fn | sum | leaf => exact rest _ h

/-- How a term vanishes: once `equations` have rewritten its sums and `multiples` of others are
taken off, it is the zero polynomial in its variables and the `atoms`. -/
structure Plan where
  atoms : List E
  equations : List Equation
  multiples : List (E × Equation)

def Plan.ring : Plan := ⟨[], [], []⟩

def Plan.listed (plan : Plan) (e : E) : Arith :=
  (plan.atoms.findIdx? (· == e)).elim (.over (.num 0) 0) .var

def Plan.atom (plan : Plan) (e : E) : Arith :=
  (plan.equations.find? (·.lhs == e)).elim (plan.listed e)
    (·.rhs.arith plan.atoms.length plan.listed)

def combination (side : Equation → E) : List (E × Equation) → E
  | [] => .num 0
  | (c, q) :: rest => (c.mul (side q)).add (combination side rest)

def Plan.clears (plan : Plan) (e : E) : Bool :=
  let rest := e.sub (combination (fun q => q.lhs.sub q.rhs) plan.multiples)
  (rest.arith plan.atoms.length plan.atom).isZero

theorem Plan.sound {plan : Plan} {e} (h : plan.clears e = true) (valid : p.Valid ρ) :
    e.eval p ρ = 0 := by
  let v k := (plan.atoms[k]?).elim (p.var (k - plan.atoms.length)) (·.eval p ρ)
  have var i : v (plan.atoms.length + i) = p.var i := by simp [v]
  have listed e : (plan.listed e).Means v p ρ e := by
    unfold listed
    cases found : plan.atoms.findIdx? (· == e)
    · exact fun h => absurd rfl h
    · have ⟨_, same, _⟩ := List.findIdx?_eq_some_iff_getElem.mp found
      simp_all [Arith.Means, Arith.eval, v]
  have atom e : (plan.atom e).Means v p ρ e := by
    unfold atom
    cases found : plan.equations.find? (·.lhs == e) with
    | none => exact listed e
    | some q =>
      cases eq_of_beq (List.find?_some found :)
      exact fun h => (E.arith_means var listed _ h).trans (q.ok valid).symm
  have zero l : (combination (fun q => q.lhs.sub q.rhs) l).eval p ρ = 0 := by
    induction l with
    | nil => rfl
    | cons x l ih => simp only [combination, E.eval, ih, x.2.ok valid,
        AddCommGroup.sub_self, Semiring.mul_zero, Semiring.add_zero]
  have same := E.arith_means var atom _ (bne_iff_ne.mp (Bool.and_eq_true_iff.mp h).1)
  rw [Arith.eval_isZero h, E.eval, zero] at same
  exact AddCommGroup.sub_eq_zero_iff.mp same.symm

theorem Plan.same {plan : Plan} {a b : E} (h : plan.clears (a.sub b) = true) (v : p.Valid ρ) :
    a.eval p ρ = b.eval p ρ :=
  AddCommGroup.sub_eq_zero_iff.mp (Plan.sound h v)

def Arith.fill (σ : List E) : Arith → E
  | var i => σ.getD i (.num 0)
  | num n => .num n
  | neg a => (a.fill σ).neg
  | pow a n => (a.fill σ).pow n
  | over a n => (a.fill σ).over n
  | add a b => (a.fill σ).add (b.fill σ)
  | sub a b => (a.fill σ).sub (b.fill σ)
  | mul a b => (a.fill σ).mul (b.fill σ)

theorem Arith.eval_fill (σ) (a : Arith) :
    (a.fill σ).eval p ρ = a.eval fun i => (σ.getD i (.num 0)).eval p ρ := by
  induction a <;> simp only [fill, eval, E.eval, *]
