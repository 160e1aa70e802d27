/-! ## Signs -/

namespace Sign
def holds (s : Sign) (x : M.R) : Prop := s.compares x 0

def implies : Sign → Sign → Bool
  | ge, ge | gt, ge | eq, ge | gt, gt | eq, eq | ne, ne | gt, ne => true
  | _, _ => false

def add : Sign → Sign → Sign
  | eq, eq => eq
  | ge, ge | ge, eq | eq, ge => ge
  | gt, gt | gt, ge | gt, eq | ge, gt | eq, gt => gt
  | _, _ => any

def mul : Sign → Sign → Sign
  | eq, _ | _, eq => eq
  | gt, gt => gt
  | ge, ge | ge, gt | gt, ge => ge
  | ne, ne | ne, gt | gt, ne => ne
  | _, _ => any

def neg : Sign → Sign
  | eq => eq | ne | gt => ne | _ => any

def ofInt (k : Int) : Sign := if 0 < k then gt else if k = 0 then eq else ne

variable {s t : Sign} {x y : M.R}

theorem compares_iff : s.compares x y ↔ s.holds (x - y) := by
  cases s <;> simp only [holds, compares] <;> grind only

theorem weaken (h : s.holds x) (ok : s.implies t = true) : t.holds x := by
  cases s <;> cases t <;> first
    | contradiction | exact h | (simp only [holds, compares] at *; grind only)

theorem holds_add (hx : s.holds x) (hy : t.holds y) : (s.add t).holds (x + y) := by
  cases s <;> cases t <;> simp only [add, holds, compares] at * <;> grind only

theorem holds_mul (hx : s.holds x) (hy : t.holds y) : (s.mul t).holds (x * y) := by
  cases s <;> cases t <;> first
    | exact True.intro
    | exact (congrArg (· * _) hx).trans (Semiring.zero_mul _)
    | exact (congrArg (_ * ·) hy).trans (Semiring.mul_zero _)
    | exact OrderedRing.mul_pos hx hy
    | exact OrderedRing.mul_nonneg (weaken (t := ge) hx rfl) (weaken (t := ge) hy rfl)
    | exact fun e => (Field.of_mul_eq_zero e).elim (weaken (t := ne) hx rfl) (weaken (t := ne) hy rfl)

theorem holds_ofRat (q : Rat) : (ofInt q.num).holds (ofRat q : M.R) := by
  have den : gt.holds (q.den : M.R)⁻¹ := Field.IsOrdered.inv_pos_iff.mpr (cast_pos q.den_nz)
  rw [ofRat, Field.div_eq_mul_inv, ofInt]; split
  · exact holds_mul (s := gt) (OrderedRing.pos_intCast_of_pos _ ‹_›) den
  split
  · exact holds_mul (s := eq) (by rw [‹q.num = 0›]; exact Ring.intCast_zero) den
  · exact holds_mul (s := ne) (Preorder.ne_of_lt (OrderedRing.neg_intCast_of_neg _ (by omega))) den
end Sign

/-- The sign of a term that is a constant. -/
def E.sign (e : E) : Sign := e.tidy.constant.elim .any (.ofInt ·.num)

theorem E.holds_sign (e : E) : e.sign.holds (e.eval p ρ) := by
  unfold sign; cases h : e.tidy.constant
  · trivial
  · rw [← e.eval_tidy, eval_constant h]; exact Sign.holds_ofRat _

/-! ## Formulas

A fact with a denominator or a root says first what makes it defined: `x ≠ 0 ∧ 1 / x > 2`. -/

namespace F
def sign : F → Sign
  | cmp s _ _ => s | and _ f => f.sign | _ => .any

def difference : F → E
  | cmp _ a (.num 0) => a
  | cmp _ a b => a.sub b
  | and _ f => f.difference
  | _ => .num 0

def conjuncts : F → List F
  | and f g => f.conjuncts ++ g.conjuncts | f => [f]

/-- Whether one of the facts gives `e` the sign `s`, or `e` is such a constant. -/
def known (facts : List F) (s : Sign) (e : E) : Bool :=
  (facts.any fun f => f.sign.implies s && similar f.difference e) || e.sign.implies s

/-- Whether each comparison in the last formula is one of `f`, or of `outer`, in the same branch. -/
def gives (outer : List F) (f : F) : F → Bool
  | cmp s a b => known (f.conjuncts ++ outer) s (cmp s a b).difference
  | and g h => gives outer f g && gives outer f h
  | or g h => f.conjuncts.any fun
    | or a b => gives (f.conjuncts ++ outer) a g && gives (f.conjuncts ++ outer) b h
    | _ => false
  | _ => false

/-- The formula, or else its negation, with no `¬` or `→`. -/
def normal : F → Bool → F
  | cmp .ge a b, false => cmp .gt b a
  | cmp .gt a b, false => cmp .ge b a
  | cmp .eq a b, false => cmp .ne a b
  | cmp .ne a b, false => cmp .eq a b
  | cmp s a b, yes => bif yes then cmp s a b else not (cmp s a b)
  | and f g, yes => (bif yes then and else or) (f.normal yes) (g.normal yes)
  | or f g, yes => (bif yes then or else and) (f.normal yes) (g.normal yes)
  | imp f g, yes => (bif yes then or else and) (f.normal !yes) (g.normal yes)
  | not f, yes => f.normal !yes

variable {f g : F}

theorem at_cmp {s a b} : (cmp s a b).At p ρ ↔ s.holds ((cmp s a b).difference.eval p ρ) := by
  generalize form : cmp s a b = f
  fun_cases difference f <;> cases form
  · exact Iff.rfl
  · exact Sign.compares_iff
  · rename_i other _; exact (other _ _ _ rfl).elim

theorem signed (h : f.At p ρ) : f.sign.holds (f.difference.eval p ρ) := by
  induction f with
  | cmp => exact at_cmp.mp h
  | and _ _ _ ih => exact ih h.2
  | _ => trivial

theorem at_conjuncts (h : f.At p ρ) : ∀ g ∈ f.conjuncts, g.At p ρ := by
  induction f with
  | and _ _ left right => exact List.forall_mem_append.mpr ⟨left h.1, right h.2⟩
  | _ => exact List.forall_mem_singleton.mpr h

theorem of_known {facts s e} (h : ∀ f ∈ facts, At p ρ f) (ok : known facts s e = true) :
    s.holds (e.eval p ρ) := by
  simp only [known, Bool.or_eq_true, List.any_eq_true, Bool.and_eq_true] at ok
  rcases ok with ⟨f, among, sign, same⟩ | sign
  · exact eval_similar same ▸ Sign.weaken (signed (h f among)) sign
  · exact Sign.weaken e.holds_sign sign

theorem of_gives {outer} (all : ∀ f ∈ outer, At p ρ f) (h : f.At p ρ)
    (ok : gives outer f g = true) : g.At p ρ := by
  induction g generalizing outer f <;> unfold gives at ok <;>
    have pool := List.forall_mem_append.mpr ⟨at_conjuncts h, all⟩
  case cmp => exact at_cmp.mpr (of_known pool ok)
  case and left right => exact (Bool.and_eq_true_iff.mp ok).imp (left all h) (right all h)
  case or left right =>
    have ⟨c, among, ok⟩ := List.any_eq_true.mp ok
    split at ok
    · have ⟨l, r⟩ := Bool.and_eq_true_iff.mp ok
      exact Or.imp (left pool · l) (right pool · r) (at_conjuncts h _ among)
    · contradiction
  all_goals contradiction

theorem at_normal (f : F) (yes) : (f.normal yes).At p ρ ↔ (f.At p ρ ↔ yes = true) := by
  induction f generalizing yes with
  | cmp s => cases yes <;> cases s <;> simp [normal, At, Sign.compares] <;> grind only
  | _ => cases yes <;> simp only [normal, cond, At, *] <;> grind only
end F

/-! ## The rules -/

variable {f g h : F} {s : Sign}

abbrev Has (p : Point M) (s : Sign) (e : E) := Holds p (.cmp s e (.num 0))

/-- A fact in the form that the next few rules put together. -/
theorem fact (x : Holds p f) : Has p f.sign f.difference := fun ρ v => F.signed (x ρ v)

theorem constant (p : Point M) (m n : Nat) :
    Has p (bif m.beq 0 then .eq else bif n.beq 0 then .any else .gt) (.over (.num m) n) := by
  intro ρ _
  show Sign.holds _ ((OfNat.ofNat m : M.R) / OfNat.ofNat n)
  rw [Field.div_eq_mul_inv, Semiring.ofNat_eq_natCast (α := M.R) m,
    Semiring.ofNat_eq_natCast (α := M.R) n]
  cases m; exact (congrArg (· * _) Semiring.natCast_zero).trans (Semiring.zero_mul _)
  cases n; trivial
  exact OrderedRing.mul_pos (cast_pos nofun) (Field.IsOrdered.inv_pos_iff.mpr (cast_pos nofun))

theorem square (p : Point M) (a : E) : Has p .ge (a.pow 2) := fun _ _ => OrderedRing.sq_nonneg

theorem add {t a b} (x : Has p s a) (y : Has p t b) : Has p (s.add t) (a.add b) :=
  fun ρ v => Sign.holds_add (x ρ v) (y ρ v)

theorem multiply {t a b} (x : Has p s a) (y : Has p t b) : Has p (s.mul t) (a.mul b) :=
  fun ρ v => Sign.holds_mul (x ρ v) (y ρ v)

theorem equality {b} (x : Has p s b) (a : E) : Has p (Sign.mul .any s) (a.mul b) :=
  fun ρ v => Sign.holds_mul (s := .any) trivial (x ρ v)

/-- `a = 0` and `a ≠ 0` say the same of `-a`. -/
theorem turn (x : Holds p f) : Has p f.sign.neg f.difference.neg := by
  intro ρ v; have h := F.signed (x ρ v); clear x v; revert h
  cases f.sign <;> simp only [F.At, Sign.neg, Sign.holds, Sign.compares, E.eval] <;> grind only

theorem both (x : Holds p f) (y : Holds p g) : Holds p (f.and g) := fun ρ v => ⟨x ρ v, y ρ v⟩

theorem restate (g : F) (x : Holds p f) (ok : (f == g || f.gives [] g) = true := by decide +kernel) :
    Holds p g :=
  fun ρ v => (Bool.or_eq_true_iff.mp ok).elim (eq_of_beq · ▸ x ρ v) (F.of_gives (List.forall_mem_nil _) (x ρ v))

theorem rewrite (plan : Plan) (x : Holds p f) {a b : E}
    (ok : (f.sign.implies s && plan.clears (f.difference.sub (a.sub b))) = true := by
      decide +kernel) : Holds p (.cmp s a b) := fun ρ v =>
  have ⟨sign, same⟩ := Bool.and_eq_true_iff.mp ok
  Sign.compares_iff.mpr (Sign.weaken (Plan.same same v ▸ F.signed (x ρ v) :) sign)

def E.pattern (e : E) : Arith := e.arith 0 fun _ => .over (.num 0) 0

/-- The identity `a = b` at the terms `σ`, which are not multiplied out. -/
theorem regroup (σ : List E) (a b : E) (x : Holds p f)
    (ok : (similar f.difference (a.pattern.fill σ) && (a.pattern.sub b.pattern).isZero) = true := by
      decide +kernel) : Has p f.sign (b.pattern.fill σ) := by
  intro ρ v
  have ⟨form, same⟩ := Bool.and_eq_true_iff.mp ok
  have h := F.signed (x ρ v)
  rwa [eval_similar form, Arith.eval_fill,
    AddCommGroup.sub_eq_zero_iff.mp (Arith.eval_isZero same), ← Arith.eval_fill] at h

theorem strict (x : Holds p f) (y : Holds p g)
    (ok : (f.sign.implies .ge && F.known [g] .ne f.difference) = true := by decide +kernel) :
    Has p .gt f.difference := fun ρ v =>
  have ⟨weak, nonzero⟩ := Bool.and_eq_true_iff.mp ok
  (PartialOrder.le_iff_lt_or_eq.mp (Sign.weaken (F.signed (x ρ v)) weak)).resolve_right
    fun e => F.of_known (List.forall_mem_singleton.mpr (y ρ v)) nonzero e.symm

/-- Anything, from a false fact about a constant. -/
theorem impossible (x : Holds p f)
    (ok : ((f.sign.implies .ge && f.difference.neg.sign == .gt)
      || (f.sign.implies .ne && f.difference.sign == .eq)
      || (f.sign == .eq && f.difference.sign == .gt)) = true := by decide +kernel) : Holds p g := by
  intro ρ v
  have h := F.signed (x ρ v)
  have up := f.difference.holds_sign (p := p) (ρ := ρ)
  have down := f.difference.neg.holds_sign (p := p) (ρ := ρ)
  simp only [Bool.or_eq_true, Bool.and_eq_true, beq_iff_eq] at ok
  exfalso
  rcases ok with (⟨sign, c⟩ | ⟨sign, c⟩) | ⟨sign, c⟩
  · exact Preorder.not_ge_of_lt (OrderedAdd.neg_pos_iff.mp (c ▸ down :)) (Sign.weaken h sign)
  · exact Sign.weaken h sign (c ▸ up :)
  · exact Preorder.ne_of_gt (c ▸ up :) (sign ▸ h :)

/-! ## Statements as they are written -/

def Model.of (R : Type) [Field R] [LE R] [LT R] [LawfulOrderLT R] [IsLinearOrder R] [OrderedRing R]
    (fns : List (R → R → R)) : Model :=
  ⟨R, (fns.getD · fun _ _ => 0)⟩

def Point.of (M : Model) (vars : List M.R) (arrays : List (List Nat → M.R))
    (sizes : List {n : Nat // 1 ≤ n}) : Point M :=
  ⟨(vars.getD · 0), (arrays.getD · fun _ => 0), fun s => sizes.getD s.pred ⟨1, Nat.le_refl 1⟩⟩

/-- The same values, in a form in which an integer computes to itself. -/
def pinned (ρ : Env) : Env := fun i => if i.size = 0 then i.name else ρ i

def Given (p : Point M) (f : F) := ∀ ρ, p.Valid ρ → f.At p (pinned ρ)

theorem assumed (f : F) (h : Given p f) : Holds p (f.normal true) := by
  intro ρ v
  have same : pinned ρ = ρ := funext fun i => by
    have := v i; unfold pinned Point.InRange at *; split <;> simp_all
  exact (F.at_normal ..).mpr (iff_of_true (same ▸ h ρ v) rfl)

theorem concluded (g : F) (x : Holds p f)
    (ok : (f == g.normal true || f.gives [] (g.normal true)) = true := by decide +kernel) :
    Holds p g :=
  fun ρ v => ((F.at_normal ..).mp (restate _ x ok ρ v)).mpr rfl

theorem start (p : Point M) : p.Valid (pinned fun _ => 1) := by
  intro i; unfold pinned Point.InRange; split <;> simp [(p.size _).2]
